#include "audit/archive.hpp"

#include <filesystem>

#include "admin/keys.hpp"
#include "audit/backtest.hpp"
#include "audit/explain.hpp"
#include "audit/history.hpp"
#include "audit/proofs.hpp"
#include "audit/report.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

// 256 old records, with one write still running among them, and then some new ones.
struct OldLog : History {
  explicit OldLog(On store = On::chosen) : History(store) {
    running = submit({.id = "running", .order = "ord_30"}).request;
    old_note = checkpoint_of(*this);
    ledger().write([](ledger::Writer& writer) {
      for (int i = 0; i < 220; ++i) writer.append({records::SandboxRun{"ok"}});
    });
    pay({.id = "last", .order = "ord_31"});
    clock->advance(1h);
    cut = clock->now();
    pay({.id = "new", .order = "ord_32"});
    ledger().catch_up();
  }

  json::Value archive(const audit::Progress& progress = {}) const {
    return audit::archive(ledger(), cut, place, "tester", progress);
  }
  [[nodiscard]] std::string file(std::string_view extension) const {
    return fmt::format("{}/{}{}", place, audit::Segment{0, 256}.name(ledger().identity().id),
                       extension);
  }
  void move_away() const { std::filesystem::rename(place, away); }
  [[nodiscard]] json::Value verified_with(const std::string& folder_of_files) const {
    return audit::verify_gate(ledger(), std::nullopt, {old_note}, {}, {folder_of_files});
  }

  std::string place = folder / "archive";
  std::string away = folder / "away";
  std::string running;
  std::string old_note;
  Time cut;
};

}  // namespace

TEST_CASE("archived records leave the store, and the log is as it was") {
  const OldLog rig;
  const std::string before = exported(rig, true);
  const json::Value story = audit::explain(rig.ledger(), rig.approved);
  const json::Value signatures = verified(rig).at("signatures");
  const std::size_t size = rig.log().size();

  const json::Value answer = rig.archive();
  CHECK(answer.at("end") == 256);
  CHECK(answer.at("removed").integer() + answer.at("kept").integer() == 256);
  CHECK(answer.at("kept").integer() < 20);
  CHECK(rig.log().size() == size + 1 - answer.at("removed").integer());
  CHECK(exported(rig, true).starts_with(before));
  CHECK(exported(rig, false).starts_with(read_file(rig.file(".jsonl"), SIZE_MAX)));
  CHECK(read_file(rig.file(".evidence"), SIZE_MAX).find("pay_7") == std::string::npos);
  CHECK(audit::explain(rig.ledger(), rig.approved) == story);
  CHECK(audit::backtest(rig.ledger(), *policy::load(shop_policy({{"> 200", "> 66"}}), "new"), {}, 9)
            .at("changed") == 2);

  const json::Value report = verified(rig, {rig.old_note});
  CHECK(finding(report) == "ok");
  CHECK(report.at("signatures") == signatures);
  CHECK(report.find("unchecked") == nullptr);
  CHECK(rig.archive().at("removed") == 0);
}

TEST_CASE("ids stay used, limits counted and open requests whole, with no archive at hand") {
  const OldLog rig;
  rig.archive();
  rig.move_away();
  CHECK(rig.submit({}).kind == records::Kind::replayed);
  CHECK(told(rig.submit({.id = "more", .amount = "9"})) == "needs_approval order-large");
  CHECK_FALSE(rig.complete(rig.running).receipt.empty());
  rig.vote(*rig.supervisor, rig.waiting);
  CHECK(rig.resume(rig.waiting, {.order = "ord_10"}).kind == records::Kind::execute);
  rig.clock->advance(1s);
  CHECK(told(rig.submit({.id = "paused", .order = "ord_6"})) == "execute small");

  const json::Value report = verified(rig);
  CHECK(finding(report) == "ok");
  CHECK_CONTAINS(report.at("unchecked").array().at(0).string(),
                 "the records 0 to 255 are archived");
  CHECK_CONTAINS(finding(verified(rig, {rig.old_note})), "cannot be checked without the archive");
  CHECK(finding(rig.verified_with(rig.away)) == "ok");
  CHECK_CONTAINS(finding(rig.verified_with(rig.home)), "was not found");
  CHECK_CONTAINS(error_of([&] { exported(rig, false); }), "--archive");
  CHECK_CONTAINS(error_of([&] { audit::explain(rig.ledger(), rig.failed); }), "--archive");
}

TEST_CASE("proofs of archived records take the folder, and those of others do not") {
  const OldLog rig;
  const auto key = log::VerifierKey::parse(rig.ledger().identity().log_key);
  rig.archive();
  rig.move_away();
  const auto holds = [&](const json::Value& answer, const std::optional<std::string>& old = {}) {
    return audit::verify_proof(answer.at("proof").string(), key, {}, old).at("ok").boolean();
  };
  CHECK(holds(audit::prove_inclusion(rig.ledger(), 256)));
  CHECK(holds(audit::prove_inclusion(rig.ledger(), 100, {rig.away})));
  CHECK(holds(audit::prove_consistency(rig.ledger(), rig.old_note, {rig.away}), rig.old_note));
  CHECK_CONTAINS(error_of([&] { audit::prove_inclusion(rig.ledger(), 100); }), "--archive");
  CHECK_CONTAINS(error_of([&] { audit::prove_consistency(rig.ledger(), rig.old_note); }),
                 "--archive");
}

TEST_CASE("a run that is cut short leaves a log that verifies, and the next one finishes it") {
  for (int steps = 0; steps < 3; ++steps) {
    CAPTURE(steps);
    const OldLog rig;
    const std::string before = exported(rig, true);
    const auto stop = [left = steps](std::uint64_t, std::uint64_t) mutable {
      if (left-- == 0) fail(Fault::refused, "stopped");
    };
    CHECK(error_of([&] { rig.archive(stop); }) == "stopped");
    CHECK(finding(verified(rig)) == "ok");
    rig.move_away();
    CHECK(finding(verified(rig)) == "ok");
    std::filesystem::rename(rig.away, rig.place);
    CHECK(rig.archive().at("kept").integer() < 20);
    CHECK(exported(rig, true).starts_with(before));
  }
}

TEST_CASE("a request that was open leaves with a later run, once it has ended") {
  OldLog rig;
  rig.archive();
  rig.complete(rig.running);
  rig.ledger().write([](ledger::Writer& writer) {
    for (int i = 0; i < 256; ++i) writer.append({records::SandboxRun{"ok"}});
  });
  CHECK(rig.archive().at("archived") == 0);
  rig.cut += 1s;
  CHECK(rig.archive().at("end") == 512);
  for (const records::Record& record : rig.log()) {
    CHECK(record.request != records::parse_request_name(rig.running));
  }
  CHECK(audit::explain(rig.ledger(), rig.running).at("args").at("order_id") == "ord_30");
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("an archive that was altered does not verify") {
  const OldLog rig;
  rig.archive();
  std::string lines = read_file(rig.file(".jsonl"), SIZE_MAX);
  std::string expected;
  SUBCASE("a line") {
    lines.replace(lines.find(R"("amount":42)"), 11, R"("amount":41)");
    expected = "record 5: ";
  }
  SUBCASE("a line that the store has too") {
    lines.replace(lines.find("shop-api"), 4, "chop");
    expected = "record 0 is not the same";
  }
  SUBCASE("its tail") {
    lines.erase(lines.rfind('\n', lines.size() - 2));
    expected = "has 255 records";
  }
  SUBCASE("its evidence") {
    std::filesystem::remove(rig.file(".evidence"));
    expected = "is gone, and no erasure lists it";
  }
  replace_file(rig.file(".jsonl"), lines);
  CHECK_CONTAINS(finding(verified(rig)), expected);
}

TEST_CASE("without its archive, a log still shows a store that was edited") {
  OldLog rig(Rig::On::sqlite);
  rig.archive();
  rig.move_away();
  Contents contents(rig);
  std::string expected;
  SUBCASE("a key") {
    contents.rows.erase(ledger::row_key::key(rig.supervisor->public_key().kid()));
    expected = "is missing";
  }
  SUBCASE("a record") {
    std::erase_if(contents.entries, [](const store::Entry& entry) { return entry.index == 257; });
    expected = "record 257 is missing";
  }
  SUBCASE("the tree") {
    contents.rows.at(ledger::row_key::subtree(8, 0)).back() ^= 1;
    expected = "the head of the log";
  }
  contents.put_back(rig);
  CHECK_CONTAINS(finding(verified(rig)), expected);
}

TEST_CASE("records that were altered are not archived") {
  OldLog rig(Rig::On::sqlite);
  Contents contents(rig);
  contents.entries[100].line += ' ';
  contents.put_back(rig);
  CHECK_CONTAINS(error_of([&] { rig.archive(); }), "not as the log's tree has them");
  CHECK(names_in(rig.place).empty());
}

TEST_CASE("evidence that an erasure lists leaves the archive") {
  const OldLog rig;
  const std::uint64_t index = rig.find({rig.paid});
  rig.archive();
  CHECK(audit::read_archived_evidence(rig.file(".evidence")).contains(index));
  rig.ledger().write([&](ledger::Writer& writer) {
    writer.append({records::Erasure{{index}, "records", "tester"}});
  });
  CHECK_CONTAINS(finding(verified(rig)), "which is still there");
  rig.archive();
  CHECK_FALSE(audit::read_archived_evidence(rig.file(".evidence")).contains(index));
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("a report counts archived records, and says when their files are not found") {
  const OldLog rig;
  const json::Value before = audit::report(rig.ledger(), {}).at("capabilities");
  rig.archive();
  CHECK(audit::report(rig.ledger(), {}).at("capabilities") == before);
  rig.move_away();
  CHECK(error_of([&] { audit::report(rig.ledger(), {}); }) != "no error");
  CHECK(audit::report(rig.ledger(), {.archives = {rig.away}}).at("capabilities") == before);
  const json::Value since = audit::report(rig.ledger(), {.period = {.since = rig.cut}});
  CHECK(since.at("capabilities").array().at(0).at("requests") == J(R"({"done":1})"));
}
