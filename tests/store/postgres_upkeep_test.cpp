// What the owner of a PostgreSQL store does while hosts use it: upgrades, erasures and removals.
#include <atomic>
#include <thread>

#include "store/postgres_connection.hpp"
#include "store/stores.hpp"
#include "support/wire.hpp"

namespace wg::store {
namespace {

using namespace std::chrono_literals;
using testing::error_of;
using testing::Postgres;

// What Writgate 0.1.0 made and its docs granted, with 5000 entries.
constexpr const char* kFormat1 = R"(
  CREATE TABLE writgate_format (version int8 NOT NULL);
  CREATE TABLE writgate_lock ();
  CREATE TABLE writgate_records (idx int8 PRIMARY KEY, line bytea NOT NULL);
  CREATE TABLE writgate_evidence (idx int8 PRIMARY KEY, labels bytea NOT NULL, body bytea NOT NULL);
  ALTER TABLE writgate_evidence ALTER labels SET STATISTICS 0, ALTER body SET STATISTICS 0,
    ALTER body SET STORAGE EXTERNAL;
  CREATE TABLE writgate_state (key bytea PRIMARY KEY, value bytea NOT NULL)
    WITH (fillfactor = 70, vacuum_truncate = false);
  INSERT INTO writgate_format VALUES (1);
  GRANT SELECT ON writgate_format TO host;
  GRANT SELECT, INSERT ON writgate_records, writgate_evidence TO host;
  GRANT SELECT, INSERT, UPDATE, DELETE ON writgate_state TO host;
  GRANT UPDATE ON writgate_lock TO host;
  INSERT INTO writgate_records
    SELECT i, ('{"agent":"a' || i % 1000 || '"}')::bytea FROM generate_series(0, 4999) i;
  INSERT INTO writgate_evidence
    SELECT i, ('label of them al' || lpad(i::text, 16))::bytea, 'e' FROM generate_series(1, 4999) i;
  INSERT INTO writgate_state VALUES ('n', '5000');)";

std::string label_of(std::uint64_t number) { return fmt::format("{:16}", number); }

// All that a host does.
void work_as_host(Store& host, const std::string& evidence) {
  const ForkGuard guard;
  host.write()->commit({.additions = {{"sum", Sum(1)}}, .queued = {evidence}});
  host.take_turn_at_queue(Duration(0));
  const auto transaction = host.write();
  const Row queued = transaction->range(kQueuePrefix, "~r", 1).at(0);
  const std::uint64_t index = std::stoull(transaction->get("n").value_or("0"));
  CHECK(transaction->commit(
      {.rows = {{"n", std::to_string(index + 1)}, {queued.key, {}}},
       .entries = {{index, R"({"agent":"new"})", evidence.substr(0, kLabelSize), queued.value}}}));
}

}  // namespace

TEST_CASE("the owner upgrades a store of 0.1 whole, also at a second try, and 0.1 is shut out") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  server.sql(kFormat1, schema, "keeper");
  const std::string host_url = server.url(schema, "host");
  PostgresConnection old(PostgresAddress(host_url), 10s);
  const char* old_write = "BEGIN; LOCK writgate_lock IN EXCLUSIVE MODE; COMMIT";
  CHECK_CONTAINS(error_of([&] { open(host_url, Opening::upgrade); }), "only the owner");
  testing::Wire wire(server);
  for (const char* moment : {"DROP TABLE", "$3::bit"}) {
    wire.break_at(testing::Wire::Break::cut_after, moment);
    CHECK_CONTAINS(error_of([&] { open(wire.reroute(server.url(schema)), Opening::upgrade); }),
                   "failed");
    CHECK_CONTAINS(error_of([&] { open(host_url, Opening::existing); }),
                   "run `writgate store upgrade` as the tables' owner");
    old.run(old_write);
  }

  std::string url;
  SUBCASE("through PgBouncer") { url = server.pooled_url(schema); }
  SUBCASE("as a superuser") { url = server.url(schema, "admin"); }
  const auto upgrade = [&] { CHECK(error_of([&] { open(url, Opening::upgrade); }) == "no error"); };
  std::thread rival(upgrade);
  upgrade();
  rival.join();
  CHECK_CONTAINS(error_of([&] { old.run(old_write); }), "does not exist");
  CHECK_CONTAINS(error_of([&] { server.sql("SELECT value FROM writgate_state", schema); }),
                 "does not exist");
  CHECK(server.sql("SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = current_schema",
                   schema) == "keeper");

  const auto host = open(host_url, Opening::upgrade);
  work_as_host(*host, "the new evidence");
  const auto reader = host->read();
  CHECK(scanned(*reader, {}).size() == 5001);
  CHECK(scanned(*reader, {.members = {{"agent", "a999"}}}).size() == 5);
  CHECK(scanned(*reader, {.label = "label of them al"}).size() == 4999);
  CHECK(scanned(*reader, {.label = label_of(4200)}) ==
        std::vector<std::string>{R"(4200:{"agent":"a200"}::)"});
  CHECK_CONTAINS(error_of([&] { host->write()->commit({.removals = {0}}); }), "permission denied");
}

TEST_CASE("a scrub clears the files of queued evidence and labels too, while a host goes on") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  std::string url;
  SUBCASE("directly") { url = server.url(schema); }
  SUBCASE("through PgBouncer") { url = server.pooled_url(schema); }
  const auto owner = open(url, Opening::create);
  server.grant_to_host(schema);
  server.sql("ALTER DEFAULT PRIVILEGES IN SCHEMA " + schema + " GRANT ALL ON TABLES TO host",
             schema, "keeper");
  const auto host = open(server.url(schema, "host"), Opening::existing);
  const std::string secret = to_hex(random_bytes(kLabelSize / 2));
  work_as_host(*host, secret);
  work_as_host(*host, secret + random_bytes(20000) + secret);
  const auto files = [&] {
    server.sql("ANALYZE writgate_evidence, writgate_labels, writgate_queue; CHECKPOINT", schema);
    return files_holding(server.folder() + "/data/base", secret);
  };
  CHECK(files() != "");

  std::atomic<bool> is_scrubbed = false;
  std::uint64_t written = 0;
  std::thread busy([&] {
    for (; !is_scrubbed; ++written) work_as_host(*host, "evidence to keep");
  });
  owner->write()->commit({.erasures = {0}, .removals = {1}});
  const std::string failure = error_of([&] { owner->scrub(); });
  is_scrubbed = true;
  busy.join();
  CHECK(failure == "no error");
  CHECK(files() == "");
  work_as_host(*host, "evidence to keep");
  CHECK(scanned(*host->read(), {.label = secret}).empty());
  server.sql(
      "INSERT INTO writgate_labels SELECT 'a planted label!', block, bits FROM writgate_members",
      schema, "host");
  CHECK(scanned(*host->read(), {.label = "a planted label!"}).empty());
  const auto kept = scanned(*host->read(), {.with_evidence = true, .label = "evidence to keep"});
  CHECK(kept.size() == written + 1);
  for (const std::string& entry : kept)
    CHECK(entry.ends_with(":evidence to keep:evidence to keep"));
  for (const char* sql :
       {"DELETE FROM writgate_evidence", "DELETE FROM writgate_labels",
        "UPDATE writgate_labels SET bits = ~bits", "UPDATE writgate_members SET block = 9999"}) {
    CHECK_CONTAINS(error_of([&] { server.sql(sql, schema, "host"); }), "permission denied");
  }
}

TEST_CASE("removed entries free their space") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  const auto store = open(server.url(schema), Opening::create);
  const std::string text = random_bytes(1000);
  const auto size_after_round = [&](std::uint64_t first) {
    Batch written;
    Batch removed;
    for (std::uint64_t i = first; i < first + 2000; ++i) {
      written.entries.push_back({i, text, "", text});
      removed.removals.push_back(i);
    }
    store->write()->commit(written);
    const std::string size = server.sql(
        "SELECT pg_table_size('writgate_records') + pg_table_size('writgate_evidence')", schema);
    store->write()->commit(removed);
    store->scrub();
    return std::stod(size);
  };
  const double first = size_after_round(0);
  CHECK(size_after_round(2000) < first * 1.1);
}

TEST_CASE("a schema is named in the URL as it is spelled") {
  Postgres& server = Postgres::shared();
  server.sql(R"(CREATE SCHEMA "A ""b"" & c" AUTHORIZATION keeper)");
  const std::string base = server.url("public").substr(0, server.url("public").find('?'));
  const std::string schema = "schema=A%20%22b%22%20%26%20c";
  CHECK_CONTAINS(error_of([&] { open(base + "?schema=absent", Opening::create); }), "no schema");
  count_up(*open(base + "?" + schema + "&connect_timeout=9", Opening::create));
  CHECK(open(base + "?connect_timeout=9&" + schema, Opening::existing)->read()->get("n") == "1");
  CHECK_CONTAINS(error_of([&] { open(base, Opening::existing); }), "holds no Writgate store");
  CHECK_CONTAINS(error_of([&] { open(base + "?schema=", Opening::existing); }), "empty schema");

  server.sql(R"(ALTER SCHEMA "A ""b"" & c" RENAME TO renamed)");
  const auto renamed = open(base + "?schema=renamed", Opening::existing);
  count_up(*renamed);
  renamed->scrub();
  CHECK(scanned(*renamed->read(), {}).size() == 2);
}

}  // namespace wg::store
