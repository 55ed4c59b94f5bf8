#include "audit/backup.hpp"

#include <filesystem>
#include <thread>

#include "audit/history.hpp"
#include "gate/policies.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

json::Value restored(Rig& rig, const std::string& file, const std::string& to = "") {
  rig.gate.reset();
  json::Value answer = audit::restore(rig.home, file, to, "tester");
  rig.reopen();
  // A restore runs on the real clock, and the rig's must not stay behind it.
  rig.clock->set(rig.gate->inspect([](const gate::View& view) { return view.now; }) + 1s);
  return answer;
}

}  // namespace

TEST_CASE("a restored gate is paused, with its open requests in doubt, until it is reconciled") {
  History rig;
  const Refund lost{.id = "lost", .order = "ord_21"};
  const std::string forgotten = rig.envelope(lost);
  rig.clock->advance(2s);
  const std::string running = rig.submit({.id = "running", .order = "ord_20"}).request;
  const std::string file = rig.folder / "backup";
  const json::Value size = audit::back_up(*rig.gate, file).at("size");
  CHECK(size == rig.log().size());
  const std::string note = checkpoint_of(rig);
  rig.complete(rig.send(forgotten, lost).request);
  rig.complete(running);

  std::string to;
  SUBCASE("in place") {}
  SUBCASE("into a new file") { to = "other.db"; }
  SUBCASE("when the store is gone") {
    rig.gate.reset();
    std::filesystem::remove(rig.home + "/gate.db");
  }
  const bool had_a_store = file_exists(rig.home + "/gate.db");
  const json::Value answer = restored(rig, file, to);
  CHECK(answer.at("size") == size);
  CHECK(answer.at("lost") == 3);
  CHECK(answer.at("in_doubt") == 2);
  CHECK(had_a_store ==
        (answer.find("replaced") != nullptr && file_exists(answer.at("replaced").string())));

  CHECK(told(rig.submit({.id = "new", .order = "ord_22"})) == "denied paused");
  CHECK(rig.submit({.id = "running", .order = "ord_20"}).kind == gate::Kind::in_doubt);
  CHECK_CONTAINS(error_of([&] { gate::unpause(*rig.gate, "", false, "tester"); }), "--reconciled");
  gate::resolve(*rig.gate, running, false, "it was paid", "tester");
  gate::resolve(*rig.gate, rig.waiting, true, "it never ran", "tester");
  gate::unpause(*rig.gate, "", true, "tester");
  CHECK(told(rig.send(forgotten, lost)) == "rejected expired");
  CHECK(rig.submit({}).kind == gate::Kind::replayed);
  CHECK(told(rig.pay({.id = "newer", .order = "ord_22"})) == "execute small");

  const json::Value report = verified(rig, {note});
  CHECK(finding(report) == "ok");
  CHECK(report.at("restores").array().at(0).at("index") == size);
  CHECK(finding(verified_export(rig, exported(rig, true), {note})) == "ok");
}

TEST_CASE("a backup that is copied into place by hand starts paused too") {
  Rig rig;
  audit::back_up(*rig.gate, rig.folder / "backup");
  rig.gate.reset();
  std::filesystem::rename(rig.folder / "backup", rig.home + "/gate.db");
  rig.reopen();
  CHECK(told(rig.submit({})) == "denied paused");
}

TEST_CASE("a backup that is taken while others write is whole") {
  const Rig rig;
  std::atomic<int> paid = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (int n = 1; !stop.stop_requested(); ++n, ++paid) {
      rig.pay({fmt::format("id-{}", n), "1", fmt::format("ord_{}", n)});
    }
  });
  for (int round = 1; round <= 3; ++round) {
    while (paid < 3 * round) std::this_thread::sleep_for(1ms);
    const std::string file = rig.folder / fmt::format("backup-{}", round);
    const json::Value size = audit::back_up(*rig.gate, file).at("size");
    const json::Value report =
        audit::verify_gate(*gate::open_copy(rig.home, file), std::nullopt, {});
    CHECK(finding(report) == "ok");
    CHECK(report.at("size") == size);
  }
}

TEST_CASE("a backup overwrites nothing, and a bad one is not restored") {
  Rig rig;
  rig.pay({});
  const std::string file = rig.folder / "backup";
  const auto refusal = [&] {
    return error_of([&] { audit::restore(rig.home, file, "", "tester"); });
  };
  SUBCASE("missing") { CHECK_CONTAINS(refusal(), "there is no backup"); }
  SUBCASE("no store") {
    create_file(file, "precious");
    CHECK_CONTAINS(error_of([&] { audit::back_up(*rig.gate, file); }), "exists");
    CHECK_CONTAINS(refusal(), "not a database");
    CHECK(slurp(file) == "precious");
  }
  SUBCASE("another gate's") {
    audit::back_up(*Rig().gate, file);
    CHECK_CONTAINS(refusal(), "is not the secret of the gate");
  }
  SUBCASE("beside a damaged checkpoint") {
    audit::back_up(*rig.gate, file);
    const std::string note = checkpoint_of(rig);
    rig.reopen();
    replace_file(rig.home + "/checkpoint", "torn");
    CHECK_CONTAINS(refusal(), "nothing was restored");
    replace_file(rig.home + "/checkpoint", note);
  }
  SUBCASE("edited") {
    const Contents honest(rig);
    Contents edited = honest;
    edited.rows.erase(gate::row_key::key(rig.agent->public_key().kid()));
    edited.put_back(rig);
    audit::back_up(*rig.gate, file);
    honest.put_back(rig);
    CHECK_CONTAINS(refusal(), "does not verify, so nothing was restored");
  }
  CHECK(told(rig.pay({.id = "next", .order = "ord_2"})) == "execute small");
}
