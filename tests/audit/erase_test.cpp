#include "audit/erase.hpp"

#include <filesystem>
#include <unordered_set>

#include "audit/explain.hpp"
#include "audit/history.hpp"
#include "audit/proofs.hpp"
#include "audit/search.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

using Of = audit::Erasure::Of;

json::Value erase_named(const Rig& rig, Of of, const std::string& name, bool dry_run = false) {
  return audit::erase(*rig.gate, {.of = of, .name = name, .dry_run = dry_run, .by = "tester"});
}

json::Value erase_until_now(const Rig& rig) {
  rig.clock->advance(1s);
  return audit::erase(*rig.gate, {.of = Of::before, .before = rig.clock->now(), .by = "tester"});
}

void check_still_verifies(const Rig& rig, const std::string& note) {
  CHECK(finding(verified(rig, {note})) == "ok");
  CHECK(finding(verified_export(rig, exported(rig, true), {note})) == "ok");
}

// Counts the places in the gate's files that hold 16 bytes in a row of `pieces`.
std::size_t traces_of(const std::unordered_set<std::string_view>& pieces, const Rig& rig) {
  std::size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(rig.home)) {
    if (!file.path().filename().string().starts_with("gate.db")) continue;
    const std::string bytes = slurp(file.path());
    for (std::size_t at = 0; at + 16 <= bytes.size(); at += 4) {
      count += pieces.count(std::string_view(bytes).substr(at, 16));
    }
  }
  return count;
}

}  // namespace

TEST_CASE("erasing a subject covers their requests, and the refusals on their resources") {
  const Rig rig;
  const std::string request = rig.pay({.customer = "ann"}).request;
  CHECK(told(rig.submit({.id = "bad", .amount = "-1"})) == "denied invalid_args");
  rig.send(rig.envelope({.id = "borrowed"}), {.user = {"u-2", {"support"}}});
  rig.pay({.id = "bob's", .order = "ord_2", .customer = "bob"});
  const std::string note = checkpoint_of(rig);
  const std::string before = exported(rig, true);

  const json::Value plan = erase_named(rig, Of::subject, "ann", true);
  CHECK(plan.at("records") == 4);
  CHECK(plan.at("requests") == 2);
  CHECK(exported(rig, true) == before);

  CHECK(erase_named(rig, Of::subject, "ann").at("records") == 4);
  CHECK(!contains(exported(rig, true), R"("ann")"));
  CHECK(contains(exported(rig, true), R"("bob")"));
  CHECK(column(audit::search(*rig.gate, {.members = {{"type", "erasure"}}}).at("records"),
               "records") == "[6,7] [4,5]");
  CHECK(verified(rig).at("erased") == 4);
  CHECK(column(audit::explain(*rig.gate, request).at("timeline"), "erased") == "true true");
  check_still_verifies(rig, note);
  CHECK(erase_named(rig, Of::subject, "ann").at("records") == 0);
}

TEST_CASE("after an erasure, proofs hold, the id stays used and limits stay counted") {
  const Rig rig;
  rig.pay({});
  const std::string proof = audit::prove_inclusion(*rig.gate, 4).at("proof").string();
  CHECK(erase_named(rig, Of::resource, "orders/ord_1").at("records") == 2);

  const auto key = log::VerifierKey::parse(rig.gate->identity().log_key);
  CHECK(audit::verify_proof(proof, key, Contents(rig).entries[4].line, {}).at("ok") == true);
  CHECK(rig.submit({}).kind == gate::Kind::replayed);
  CHECK(told(rig.submit({.amount = "1"})) == "rejected id_reused");
  CHECK(told(rig.submit({.id = "twin"})) == "denied duplicate");
  CHECK(told(rig.submit({.id = "more", .amount = "10"})) == "needs_approval order-large");
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("erasing a user covers what they asked or approved, and leaves open requests") {
  const History rig;
  const std::string note = checkpoint_of(rig);
  CHECK(erase_named(rig, Of::user, "boss").at("records") == 3);
  CHECK(!contains(exported(rig, true), R"("approver":"boss")"));
  check_still_verifies(rig, note);

  CHECK(erase_named(rig, Of::user, "u-1").at("open") == json::array_of({rig.waiting}));
  for (const gate::Record& record : rig.log()) {
    if (record.shows("envelope") != nullptr) CHECK(record.body.at("request") == rig.waiting);
  }
  check_still_verifies(rig, note);
}

TEST_CASE("by age, a request is as old as its end") {
  const Rig rig;
  rig.pay({});
  const std::string slow = rig.submit({.id = "slow", .order = "ord_2"}).request;
  rig.clock->advance(1min);
  const Time cut = rig.clock->now();
  rig.complete(slow);
  const json::Value done =
      audit::erase(*rig.gate, {.of = Of::before, .before = cut, .by = "tester"});
  CHECK(done.at("requests") == 1);
  CHECK(rig.log().back().body.at("records") == J("[4,5]"));
}

TEST_CASE("erasing by age leaves only the evidence of keys and policies") {
  const Rig rig;
  const std::string request = rig.submit({}).request;
  rig.clock->advance(1h);
  gate::resolve(*rig.gate, request, false, "seen at the bank", "tester");
  erase_named(rig, Of::resource, "orders/ord_1");
  // Neither of these has a label to be found by.
  rig.complete(request);
  rig.gate->write([](gate::Ledger& ledger) {
    ledger.append("sandbox", {}, {.evidence = json::Object{{"input", "00"}}});
  });
  CHECK(erase_until_now(rig).at("records") == 2);
  for (const gate::Record& record : rig.log()) {
    CHECK(record.evidence.has_value() == (record.type() == "key" || record.type() == "policy"));
  }
  check_still_verifies(rig, checkpoint_of(rig));
}

TEST_CASE("nothing that was logged after the plan is erased") {
  const Rig rig;
  rig.pay({});
  const json::Value plan = erase_named(rig, Of::user, "u-1", true);
  rig.pay({.id = "later", .order = "ord_2"});
  const audit::Erasure erasure{
      .of = Of::user, .name = "u-1", .end = plan.at("end").integer(), .by = "tester"};
  CHECK(audit::erase(*rig.gate, erasure).at("records") == plan.at("records"));
}

TEST_CASE("an erasure of thousands of records goes in batches") {
  const Rig rig;
  rig.gate->write([](gate::Ledger& ledger) {
    for (int i = 0; i < 2001; ++i) ledger.append("sandbox", {}, {.evidence = json::Object()});
  });
  CHECK(erase_until_now(rig).at("records") == 2001);
  const json::Value report = verified(rig);
  CHECK(finding(report) == "ok");
  CHECK(report.at("erased") == 2001);
  CHECK(report.at("size") == 4 + 2001 + 3);
}

TEST_CASE("no piece of erased evidence is left in the files of a live store") {
  Rig rig;
  for (int i = 1; i <= 40; ++i) {
    const Refund refund{.id = fmt::format("id-{}", i),
                        .amount = "1",
                        .order = fmt::format("ord_{}", i),
                        .customer = i % 2 == 0 ? "ann" : "bob"};
    // Some evidence spans pages, and some is still only in the write-ahead log.
    json::Value claims = rig.claims(refund);
    claims.object().set("context",
                        json::Object{{"padding", std::string(i % 5 == 0 ? 1000 : 1, 'x')}});
    const std::string request = rig.send(rig.sign(claims), refund).request;
    gate::complete(*rig.gate, request, false, std::string(i % 8 == 0 ? 9000 : 9, 'r'), nullptr);
    if (i == 20) rig.reopen();
  }
  const Contents contents(rig);
  const Tag ann = gate::subject_label(rig.gate->secret(), "ann");
  std::unordered_set<std::string_view> pieces{ann.view()};
  for (const store::Entry& entry : contents.entries) {
    if (!contains(entry.labels, ann.view())) continue;
    for (std::size_t at = 0; at + 16 <= entry.evidence.size(); ++at) {
      pieces.insert(std::string_view(entry.evidence).substr(at, 16));
    }
  }
  CHECK(traces_of(pieces, rig) > pieces.size() / 5);
  CHECK(erase_named(rig, Of::subject, "ann").at("records") == 40);
  CHECK(traces_of(pieces, rig) == 0);
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("evidence that comes back after its erasure shows") {
  Rig rig;
  rig.pay({});
  const store::Entry kept = Contents(rig).entries[4];
  erase_named(rig, Of::user, "u-1");
  Contents contents(rig);
  contents.entries[4] = kept;
  contents.put_back(rig);
  CHECK_CONTAINS(finding(verified(rig)), "which is still there");
}
