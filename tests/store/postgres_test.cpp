// How a PostgreSQL store treats its server: what it asks of it, and what it will not put up with.
#include <thread>

#include "store/postgres_store.hpp"
#include "store/stores.hpp"

namespace wg::store {

using testing::error_of;
using testing::Postgres;

TEST_CASE("a host's role does all its work, and can neither change nor delete a record") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  const auto owned = open(server.url(schema), Opening::create);
  server.grant_to_host(schema);
  const auto store = open(server.url(schema, "host"), Opening::existing);
  store->write()->commit({.rows = {{"a", "1"}, {"b", {}}}, .entries = {{0, "line", "l", "e"}}});
  put_row(*store, "a", "2");

  for (const char* sql : {"UPDATE writgate_records SET line = ''", "DELETE FROM writgate_records",
                          "TRUNCATE writgate_records", "UPDATE writgate_evidence SET body = ''"}) {
    CHECK_CONTAINS(error_of([&] { server.sql(sql, schema, "host"); }), "permission denied");
  }
  CHECK_CONTAINS(error_of([&] { store->write()->commit({.erasures = {0}}); }), "permission denied");
  CHECK(store->read()->entry(0)->evidence == "e");
  owned->write()->commit({.erasures = {0}});
  CHECK_CONTAINS(error_of([&] { store->scrub(); }), "erase again as the tables' owner");
}

TEST_CASE("the docs grant what the tests grant") {
  const std::string script = testing::project_file("tests/support/postgres.py");
  const std::string page = testing::project_file("docs/postgresql.md");
  for (auto at = script.find("    GRANT "); at != std::string::npos;
       at = script.find("    GRANT ", at + 1)) {
    CHECK(testing::contains(page, script.substr(at + 4, script.find('\n', at) - at - 4)));
  }
}

TEST_CASE("no message shows a password, however the URL is spelled") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  server.sql("CREATE ROLE pat LOGIN PASSWORD 'se@kr/it' IN ROLE keeper");
  open(server.url(schema, "pat:se%40kr%2Fit"), Opening::create);
  const std::string good = server.url(schema, "pat:sekrit");
  const std::string after_scheme = good.substr(good.find("//"));
  CHECK_CONTAINS(error_of([&] { open(good, Opening::existing); }), "authentication failed");

  const std::string bare = server.url(schema, "pat");
  for (const std::string& location :
       {good, good + "&nonsense=1", good + "&sslmode=wrong", good + "\n", " " + good,
        "postgress:" + after_scheme, "jdbc:postgresql:" + after_scheme,
        "postgresql:" + after_scheme.substr(1), server.url(schema, "pat:a@sekrit"),
        server.url(schema, "pat:1/sekrit"), server.url(schema, "pat:sekrit%"),
        server.url(schema, "pat:sekrit%00"), bare + "&password=sekrit", bare + "&password=a&sekrit",
        bare + "&password=a=sekrit", bare + "&password=sekrit@a",
        "postgresql://pat:sekrit/postgres?host=" + server.folder(),
        "host=" + server.folder() + " password=sekrit"}) {
    for (const std::string& message : {error_of([&] { open(location, Opening::create); }),
                                       error_of([&] { fail({}, "{}", describe(location)); })}) {
      CHECK(message != "no error");
      CHECK_MESSAGE(!testing::contains(message, "sekrit"), message);
    }
  }
}

TEST_CASE("the time is the server's") {
  Postgres& server = Postgres::shared();
  const auto store = open(server.new_store(), Opening::create);
  const auto server_time = [&] {
    return Time(Duration(std::stoll(server.sql("SELECT (extract(epoch FROM now()) * 1e6)::int8"))));
  };
  const Time before = server_time();
  const Time read = *store->read()->now();
  const Time written = *store->write()->now();
  CHECK((before <= read && read <= written && written <= server_time()));
}

TEST_CASE("a newer format is refused") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  open(server.url(schema), Opening::create);
  server.sql("UPDATE writgate_format SET version = 3", schema);
  CHECK_CONTAINS(error_of([&] { open(server.url(schema), Opening::existing); }), "has format 3");
}

TEST_CASE("a commit is synchronous whatever the session's default, and needs logged tables") {
  Postgres& server = Postgres::shared();
  const std::string schema = server.new_schema();
  const auto store = open(server.url(schema) + "%20-csynchronous_commit%3Doff", Opening::create);
  server.sql(
      "CREATE FUNCTION insist() RETURNS trigger LANGUAGE plpgsql AS"
      " $$BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END$$;"
      "CREATE CONSTRAINT TRIGGER insist AFTER INSERT ON writgate_records INITIALLY DEFERRED"
      " FOR EACH ROW EXECUTE FUNCTION insist()",
      schema);
  count_up(*store);
  for (const std::string table : {"writgate_records", "writgate_evidence", "writgate_state"}) {
    server.sql("ALTER TABLE " + table + " SET UNLOGGED", schema);
    CHECK_CONTAINS(error_of([&] { count_up(*store); }), "an unlogged table");
    server.sql("ALTER TABLE " + table + " SET LOGGED", schema);
  }
  count_up(*store);
  CHECK(store->read()->get("n") == "2");
}

TEST_CASE("a server that could forget a commit is refused, and one that comes back is used") {
  Postgres server;
  const std::string url = server.new_store();
  const auto store = open(url, Opening::create);
  count_up(*store);

  server.stop();
  CHECK_CONTAINS(error_of([&] { count_up(*store); }), "Is the server running");
  server.start({"fsync=off"});
  CHECK_CONTAINS(error_of([&] { count_up(*store); }), "fsync off");
  CHECK(store->read()->get("n") == "1");

  // Both pools now hold a dead connection, which costs no caller an error.
  server.stop();
  server.start();
  count_up(*store);
  CHECK(store->read()->get("n") == "2");

  server.stop();
  server.start({"synchronous_standby_names=absent"});
  std::string error;
  std::thread waiting([&] { error = error_of([&] { count_up(*store); }); });
  while (server.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
                    " WHERE wait_event = 'SyncRep'") != "t") {
  }
  waiting.join();
  CHECK_CONTAINS(error, "did not confirm a commit: canceling wait for synchronous replication");

  server.stop();
  create_file(server.folder() + "/data/standby.signal", "");
  std::filesystem::permissions(server.folder() + "/data/standby.signal",
                               std::filesystem::perms::all);
  server.start();
  CHECK_CONTAINS(error_of([&] { store->read()->get("n"); }), "read-only");
  CHECK_CONTAINS(error_of([&] { open(url + "&target_session_attrs=any", Opening::existing); }),
                 "is a standby");
}

TEST_CASE("a scrub that a long read stands in the way of says so, and holds no writer up") {
  const auto store = open_postgres(Postgres::shared().new_store(), Opening::create,
                                   {.scrub = std::chrono::milliseconds(1)});
  store->write()->commit({.entries = {{9, "line", "l", "e"}}});
  const auto before = store->read();
  before->now();
  store->write()->commit({.erasures = {9}});
  CHECK_CONTAINS(error_of([&] { store->scrub(); }), "keeps its old rows alive");
  CHECK(store->write()->commit({.entries = {{10, "line", "l", "e"}}}));
  CHECK(before->entry(9)->evidence == "e");
}

}  // namespace wg::store
