#include "audit/restore.hpp"

#include <filesystem>
#include <random>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "audit/archive.hpp"
#include "audit/backup.hpp"
#include "audit/erase.hpp"
#include "audit/history.hpp"
#include "json/canonical.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

std::string backup_of(const Rig& rig) {
  std::string file = rig.folder / ("backup-" + to_hex(random_bytes(4)));
  audit::back_up(rig.ledger(), file);
  return file;
}

std::string saved(const Rig& rig, std::string_view text) {
  std::string file = rig.folder / ("export-" + to_hex(random_bytes(4)));
  create_file(file, text);
  return file;
}

json::Value restored(Rig& rig, audit::RestoreOptions options) {
  rig.gate.reset();
  rig.clock->advance(1s);
  options.by = "tester";
  options.clock = rig.clock;
  json::Value answer = audit::restore(rig.home, options);
  rig.reopen();
  return answer;
}

void lose_store(Rig& rig) {
  rig.gate.reset();
  for (const char* suffix : {"", "-wal", "-shm"}) discard_file(rig.home + "/gate.db", suffix);
}

void reconcile(const Rig& rig) {
  admin::unpause(rig.ledger(), "", true, "tester");
  rig.clock->advance(admin::wait_after_restore(rig.ledger()));
}

// Each record's line, labels and evidence.
std::vector<std::string> whole_log(const Rig& rig, std::size_t size = SIZE_MAX) {
  std::vector<std::string> all;
  for (const records::Record& record : rig.log()) {
    if (all.size() == size) break;
    all.push_back(json::canonical(record.members) + to_hex(record.labels) +
                  json::canonical(record.evidence.value_or(nullptr)));
  }
  return all;
}

std::map<std::string, std::string> files_of(const Rig& rig) {
  std::map<std::string, std::string> files;
  for (const std::string& name : names_in(rig.home)) files[name] = slurp(rig.home + "/" + name);
  return files;
}

}  // namespace

TEST_CASE("a restore takes back all that the old store has, so nothing is paid twice") {
  History rig;
  const std::string file = backup_of(rig);
  const std::string bytes = slurp(file);
  const Refund later{.id = "later", .order = "ord_21"};
  rig.pay(later);
  const std::string running = rig.submit({.id = "running", .order = "ord_20"}).request;
  audit::erase(rig.ledger(), {.name = "of-ord_1", .by = "tester"});
  const std::vector<std::string> log = whole_log(rig);
  const std::string note = checkpoint_of(rig);

  std::string to;
  SUBCASE("in place") {}
  SUBCASE("into a new file") { to = "other.db"; }
  const json::Value answer = restored(rig, {file, to});
  CHECK(answer.at("whole") == true);
  CHECK(answer.at("lost") == 0);
  CHECK(answer.at("in_doubt") == 0);
  CHECK(answer.at("size") == log.size());
  CHECK(file_exists(answer.at("replaced").string()));
  CHECK(whole_log(rig, log.size()) == log);
  CHECK(slurp(file) == bytes);

  CHECK(told(rig.submit({.id = "new", .order = "ord_22"})) == "denied paused");
  admin::unpause(rig.ledger(), "", true, "tester");
  CHECK(admin::wait_after_restore(rig.ledger()) == Duration());
  CHECK(rig.submit(later).kind == records::Kind::replayed);
  CHECK(rig.complete(running).state == "done");
  CHECK(finding(verified(rig, {note})) == "ok");
}

TEST_CASE("with its store gone, a restored gate has its open requests in doubt") {
  History rig;
  const Refund lost{.id = "lost", .order = "ord_21"};
  const std::string running = rig.submit({.id = "running", .order = "ord_20"}).request;
  const std::string file = backup_of(rig);
  const std::size_t size = rig.log().size();
  const std::string note = checkpoint_of(rig);
  rig.clock->advance(20s);  // the agent's clock is fast
  const std::string forgotten = rig.envelope(lost);
  rig.clock->advance(-20s);
  rig.complete(rig.send(forgotten, lost).request);
  rig.complete(running);
  lose_store(rig);

  const json::Value answer = restored(rig, {file});
  CHECK(answer.at("whole") == false);
  CHECK(answer.at("size") == size);
  CHECK(answer.at("lost") == 3);
  CHECK(answer.at("in_doubt") == 2);
  CHECK(rig.submit({.id = "running", .order = "ord_20"}).kind == records::Kind::in_doubt);
  CHECK_CONTAINS(error_of([&] { admin::unpause(rig.ledger(), "", false, "tester"); }),
                 "--reconciled");
  requests::resolve(rig.ledger(), running, requests::Ending::done, "it was paid", "tester");
  reconcile(rig);
  CHECK(told(rig.send(forgotten, lost)) == "rejected expired");
  CHECK(told(rig.pay({.id = "newer", .order = "ord_22"})) == "execute small");

  const json::Value report = verified(rig, {note});
  CHECK(finding(report) == "ok");
  CHECK(column(report.at("restores"), "index") == std::to_string(size));
  CHECK(finding(verified_export(rig, exported(rig, true), {note})) == "ok");
}

TEST_CASE("an export gives later records back as they were, labels and erasures included") {
  for (const std::string tenant : {"", "acme"}) {
    Rig rig(
        shop_policy({{"version: 1", tenant.empty() ? "version: 1" : "version: 1\ntenants: true"}}));
    const policy::User user{"u-1", {"support"}, tenant};
    rig.pay({.user = user});
    const std::string file = backup_of(rig);
    const auto boss = crypto::generate_memory_key(crypto::Algorithm::es256);
    admin::add_key(rig.ledger(), boss->public_key(),
                   {records::Role::approver, "boss", {"supervisor"}, tenant}, "tester");
    const Refund large{.id = "large", .amount = "80", .order = "ord_2", .user = user};
    const std::string request = rig.submit(large).request;
    rig.vote(*boss, request);
    rig.complete(rig.resume(request, large).request);
    rig.submit({.id = "bad", .amount = "-1", .order = "ord_3", .user = user});
    rig.send(rig.envelope({.id = "borrowed"}), {.user = {"u-2", {"support"}, tenant}});
    audit::erase(rig.ledger(), {.of = audit::Erasure::Of::records, .records = {4}, .by = "tester"});
    const std::vector<std::string> log = whole_log(rig);
    std::string text = "\xEF\xBB\xBF";
    for (const char c : exported(rig, true)) text += c == '\n' ? "\r\n" : std::string(1, c);
    const std::string later = saved(rig, text + R"({"record":{"cut)");
    lose_store(rig);

    const json::Value answer = restored(rig, {.file = file, .later = {later}});
    CHECK(answer.at("lost") == 0);
    CHECK(answer.at("whole") == false);  // an export does not say that nothing came after it
    CHECK(whole_log(rig, log.size()) == log);
    reconcile(rig);
    CHECK(rig.submit(large).kind == records::Kind::replayed);
    CHECK(finding(verified(rig)) == "ok");
  }
}

TEST_CASE("a damaged old store gives what comes before the damage, and an export the rest") {
  std::mt19937 random(7);
  for (int round = 0; round < 6; ++round) {
    Rig rig;
    const std::string file = backup_of(rig);
    for (int n = 1; n <= 3; ++n) rig.pay({fmt::format("id-{}", n), "1", fmt::format("ord_{}", n)});
    const std::string later = saved(rig, exported(rig, true));
    std::vector<std::string> log = whole_log(rig);
    Contents contents(rig);
    const std::size_t bad = 4 + random() % 6;
    INFO("round ", round, ", record ", bad);
    if (round % 3 == 0) contents.entries[bad].evidence.back() ^= 1;
    if (round % 3 == 1) contents.entries[bad].evidence.clear();
    if (round % 3 == 2) contents.entries.erase(contents.entries.begin() + std::ptrdiff_t(bad));
    contents.put_back(rig);

    const bool has_export = round >= 3;
    audit::RestoreOptions options{file};
    if (has_export) options.later = {later};
    const json::Value answer = restored(rig, options);
    const std::size_t size = has_export ? log.size() : bad;
    CHECK(answer.at("size") == size);
    CHECK(answer.at("lost") == log.size() - size);
    if (!has_export) CHECK(answer.at("whole") == false);
    if (!has_export) CHECK(answer.find("old_store_problem") != nullptr);
    log.resize(size);
    CHECK(whole_log(rig, size) == log);
    CHECK(finding(verified(rig)) == "ok");
  }
}

TEST_CASE("an old store that is itself behind the checkpoint is not taken for whole") {
  Rig rig;
  const std::string file = backup_of(rig);
  rig.pay({});
  rig.gate.reset();
  const std::string older = slurp(rig.home + "/gate.db");
  rig.reopen();
  rig.pay({.id = "2", .order = "ord_2"});
  const std::string newer = backup_of(rig);
  lose_store(rig);
  create_file(rig.home + "/gate.db", older);
  SUBCASE("alone") { CHECK(restored(rig, {file}).at("lost") == 2); }
  SUBCASE("with a later copy") {
    CHECK(restored(rig, {.file = file, .later = {newer}}).at("lost") == 0);
  }
  CHECK(admin::wait_after_restore(rig.ledger()) > Duration());
}

TEST_CASE("what a host writes while the backup is verified is taken back too") {
  Rig rig;
  const std::string file = backup_of(rig);
  std::string to;
  SUBCASE("in place") {}
  SUBCASE("into a new file") { to = "other.db"; }
  bool wrote = false;
  const json::Value answer = audit::restore(rig.home, {file, to, {}, "tester", rig.clock},
                                            [&](std::uint64_t, std::uint64_t) {
                                              if (!std::exchange(wrote, true)) rig.pay({});
                                            });
  REQUIRE(wrote);
  CHECK(answer.at("whole") == true);
  std::string later;
  error_of([&] { later = told(rig.submit({.id = "2", .order = "ord_2"})); });
  CHECK(!later.starts_with("execute"));
  rig.reopen();
  CHECK(rig.submit({}).kind == records::Kind::replayed);
}

TEST_CASE("a restore that fails changes nothing") {
  Rig rig;
  audit::RestoreOptions options{.file = backup_of(rig), .by = "tester", .clock = rig.clock};
  rig.pay({});
  std::string wanted;
  SUBCASE("with no backup") {
    options.file += "-not";
    wanted = "there is no backup";
  }
  SUBCASE("from what is no store") {
    replace_file(options.file, "precious");
    wanted = "not a database";
  }
  SUBCASE("from another gate's backup") {
    options.file = rig.folder / "other";
    audit::back_up(Rig().ledger(), options.file);
    wanted = "is not the secret of the gate";
  }
  SUBCASE("from an edited backup") {
    const Contents honest(rig);
    Contents edited = honest;
    edited.rows.erase(ledger::row_key::key(rig.agent->public_key().kid()));
    edited.put_back(rig);
    options.file = backup_of(rig);
    honest.put_back(rig);
    rig.pay({.id = "2", .order = "ord_3"});
    wanted = "does not verify, so nothing was restored";
  }
  SUBCASE("with an export that has no evidence") {
    options.later = {saved(rig, exported(rig, false))};
    wanted = "line 1 is not a record with its evidence";
  }
  SUBCASE("with another gate's export") {
    options.later = {saved(rig, exported(Rig(), true))};
    wanted = "is not this gate's";
  }
  SUBCASE("into a file that exists") {
    options.to = "receipt.pem";
    wanted = "exists";
  }
  rig.reopen();
  rig.gate.reset();
  const auto before = files_of(rig);
  CHECK_CONTAINS(error_of([&] { audit::restore(rig.home, options); }), wanted);
  CHECK((files_of(rig) == before));
  rig.reopen();
  CHECK(told(rig.pay({.id = "next", .order = "ord_2"})) == "execute small");
}

TEST_CASE("a restore reads the checkpoint where gate.json keeps it, and refuses a damaged one") {
  Rig rig;
  const std::string file = backup_of(rig);
  rig.gate.reset();
  gate::Settings settings = gate::read_settings(rig.home);
  settings.checkpoint = rig.folder / "kept-elsewhere";
  gate::write_settings(rig.home, settings);
  rig.reopen();
  rig.pay({});
  lose_store(rig);
  const std::string note = slurp(settings.checkpoint);
  replace_file(settings.checkpoint, "torn");
  CHECK_CONTAINS(error_of([&] { restored(rig, {file}); }), "nothing was restored");
  replace_file(settings.checkpoint, note);
  CHECK(restored(rig, {file}).at("lost") == 2);
}

TEST_CASE("a restore is whole across an archive, made before the backup or after it") {
  Rig rig;
  const std::string before = backup_of(rig);
  rig.pay({});
  rig.ledger().write([](ledger::Writer& writer) {
    for (int i = 0; i < 256; ++i) {
      writer.append({records::SandboxRun{"done"}},
                    {records::to_members(records::SandboxRun::Evidence())});
    }
  });
  rig.clock->advance(1s);
  audit::archive(rig.ledger(), rig.clock->now(), rig.folder / "archive", "tester");
  std::string file = backup_of(rig);
  audit::erase(rig.ledger(), {.name = "of-ord_1", .by = "tester"});
  SUBCASE("before") {}
  SUBCASE("after") { file = before; }
  CHECK(restored(rig, {file}).at("whole") == true);
  CHECK(finding(verified(rig)) == "ok");
  CHECK(rig.submit({}).kind == records::Kind::replayed);
}
