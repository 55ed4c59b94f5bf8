#include "audit/erase.hpp"

#include <filesystem>
#include <unordered_set>

#include "audit/archive.hpp"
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
  return audit::erase(rig.ledger(), {.of = of, .name = name, .dry_run = dry_run, .by = "tester"});
}

json::Value erase_until_now(const Rig& rig) {
  rig.clock->advance(1s);
  return audit::erase(rig.ledger(), {.of = Of::before, .before = rig.clock->now(), .by = "tester"});
}

void log_sandbox_runs(const Rig& rig, int count) {
  rig.ledger().write([&](ledger::Writer& writer) {
    for (int i = 0; i < count; ++i) {
      writer.append({records::SandboxRun{"done"}},
                    {records::to_members(records::SandboxRun::Evidence())});
    }
  });
}

// Sends a refund that its schema refuses, so that no facts are loaded.
void send_invalid(const Rig& rig, Refund refund) {
  refund.amount = "-1";
  CHECK(told(rig.submit(refund)) == "denied invalid_args");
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
  CHECK(column(audit::search(rig.ledger(), {.members = {{"type", "erasure"}}}).at("records"),
               "records") == "[6,7] [4,5]");
  CHECK(verified(rig).at("erased") == 4);
  CHECK(column(audit::explain(rig.ledger(), request).at("timeline"), "erased") == "true true");
  check_still_verifies(rig, note);
  CHECK(erase_named(rig, Of::subject, "ann").at("records") == 0);
}

TEST_CASE("after an erasure, proofs hold, the id stays used and limits stay counted") {
  const Rig rig;
  rig.pay({});
  const std::string proof = audit::prove_inclusion(rig.ledger(), 4).at("proof").string();
  CHECK(erase_named(rig, Of::resource, "orders/ord_1").at("records") == 2);

  const auto key = log::VerifierKey::parse(rig.ledger().identity().log_key);
  CHECK(audit::verify_proof(proof, key, Contents(rig).entries[4].line, {}).at("ok") == true);
  CHECK(rig.submit({}).kind == records::Kind::replayed);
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
  for (const records::Record& record : rig.log()) {
    if (record.is<records::Decision>() && record.evidence)
      CHECK(record.members.at("request") == rig.waiting);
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
      audit::erase(rig.ledger(), {.of = Of::before, .before = cut, .by = "tester"});
  CHECK(done.at("requests") == 1);
  CHECK(rig.log().back().members.at("records") == J("[4,5]"));
}

TEST_CASE("erasing by age leaves only the evidence of keys and policies") {
  const Rig rig;
  const std::string request = rig.submit({}).request;
  rig.clock->advance(1h);
  requests::resolve(rig.ledger(), request, requests::Ending::done, "seen at the bank", "tester");
  erase_named(rig, Of::resource, "orders/ord_1");
  // Neither of these has a label to be found by.
  rig.complete(request);
  log_sandbox_runs(rig, 1);
  CHECK(erase_until_now(rig).at("records") == 2);
  for (const records::Record& record : rig.log()) {
    CHECK(record.evidence.has_value() == record.keeps_evidence());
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
  CHECK(audit::erase(rig.ledger(), erasure).at("records") == plan.at("records"));
}

TEST_CASE("an erasure of thousands of records goes in batches") {
  const Rig rig;
  log_sandbox_runs(rig, 2001);
  CHECK(erase_until_now(rig).at("records") == 2001);
  const json::Value report = verified(rig);
  CHECK(finding(report) == "ok");
  CHECK(report.at("erased") == 2001);
  CHECK(report.at("size") == 4 + 2001 + 9);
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
    rig.gate->complete(
        {request, requests::Ending::done, to_hex(random_bytes(i % 8 == 0 ? 9000 : 9))});
    if (i == 20) rig.reopen();
  }
  const Contents contents(rig);
  const Tag ann = records::subject_label(rig.ledger().secret(), "", "ann");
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

TEST_CASE("what may be a subject's is listed as left, with a command that erases it") {
  const Rig rig;
  rig.pay({.customer = "ann"});
  rig.pay({.id = "bob's", .order = "ord_2", .customer = "bob"});
  const policy::User other{"u-9", {"support"}};
  send_invalid(rig,
               {.id = "a", .order = "ord_3", .reason = "for ann, Rue des Tilleuls", .user = other});
  send_invalid(rig, {.id = "b", .order = "ord_4"});
  send_invalid(rig, {.id = "c", .order = "ord_5", .reason = "cannot", .user = other});

  const json::Value done = erase_named(rig, Of::subject, "ann");
  CHECK(done.at("records") == 2);
  CHECK(done.at("unclaimed") == 3);
  CHECK(column(done.at("left"), "why") == "mentions same_user no_subject");
  CHECK(column(done.at("left"), "records") == "[8] [9] [10]");
  CHECK(done.at("left").array().at(0).at("command") == "writgate log erase --records 8");

  CHECK(audit::erase(rig.ledger(), {.of = Of::records, .records = {8}, .by = "tester"})
            .at("records") == 1);
  CHECK(audit::erase(rig.ledger(), {.of = Of::no_subject, .by = "tester"}).at("records") == 2);
  CHECK(erase_named(rig, Of::subject, "ann").at("left") == J("[]"));
  CHECK(contains(exported(rig, true), R"("bob")"));
  check_still_verifies(rig, checkpoint_of(rig));
}

TEST_CASE("a refusal on a resource that another subject has too is listed, not erased") {
  const Rig rig;
  rig.pay({.amount = "1", .customer = "ann"});
  rig.pay({.id = "bob's", .amount = "2", .customer = "bob"});
  send_invalid(rig, {.id = "whose"});
  const json::Value done = erase_named(rig, Of::subject, "ann");
  CHECK(done.at("records") == 2);
  CHECK(column(done.at("left"), "why") == "same_resource");
}

TEST_CASE("erasing a decision by its index takes its request, and never a key or a policy") {
  const Rig rig;
  rig.pay({});
  const auto erase_listed = [&](std::vector<std::uint64_t> indexes) {
    return audit::erase(rig.ledger(),
                        {.of = Of::records, .records = std::move(indexes), .by = "tester"});
  };
  CHECK_CONTAINS(error_of([&] { erase_listed({4, 99}); }), "no record 99");
  CHECK(erase_listed({1, 2, 3, 4}).at("records") == 2);
  check_still_verifies(rig, checkpoint_of(rig));
}

TEST_CASE("with tenants, an erasure stays within one, and lists what was logged with none") {
  const Rig rig;
  rig.pay({.id = "early", .order = "ord_9", .customer = "ann"});
  rig.activate(shop_policy({{"version: 1", "version: 2\ntenants: true"}}), true);
  for (const char* tenant : {"acme", "zeta"}) {
    rig.pay({.customer = "ann", .user = {"u-1", {"support"}, tenant}});
    send_invalid(rig, {.id = "bad", .user = {"u-1", {"support"}, tenant}});
  }
  CHECK_CONTAINS(error_of([&] { erase_named(rig, Of::subject, "ann"); }), "add --tenant");
  const json::Value done =
      audit::erase(rig.ledger(), {.name = "ann", .tenant = "acme", .by = "tester"});
  CHECK(done.at("records") == 3);
  CHECK(column(done.at("left"), "why") == "no_tenant");
  CHECK(column(done.at("left"), "records") == "[4]");
  CHECK(audit::search(rig.ledger(), {.tenant = "acme"}).at("records").array().empty());
  CHECK(audit::search(rig.ledger(), {.tenant = "zeta"}).at("records").array().size() == 3);
  check_still_verifies(rig, checkpoint_of(rig));
}

TEST_CASE("an erased rejection's envelope is not logged again when it is delivered again") {
  const Rig rig;
  const std::string envelope = rig.envelope({});
  rig.clock->advance(1h);
  CHECK(told(rig.send(envelope)) == "rejected expired");
  CHECK(erase_named(rig, Of::user, "u-1").at("records") == 1);
  CHECK(told(rig.send(envelope)) == "rejected expired");
  CHECK(!contains(exported(rig, true), envelope));
}

TEST_CASE("an erasure reaches an archive's files, and lists those that it cannot find") {
  const Rig rig;
  rig.pay({.customer = "ann"});
  send_invalid(rig, {.id = "bad"});
  log_sandbox_runs(rig, 256);
  rig.clock->advance(1s);
  REQUIRE(
      audit::archive(rig.ledger(), rig.clock->now(), rig.folder / "archive", "tester").at("end") ==
      256);
  std::filesystem::rename(rig.folder / "archive", rig.folder / "moved");
  const json::Value blind = erase_named(rig, Of::subject, "ann");
  CHECK(blind.at("records") == 0);
  CHECK_CONTAINS(blind.at("not_reached").array().at(0).string(), "--archive");

  const audit::Erasure erasure{.name = "ann", .archives = {rig.folder / "moved"}, .by = "tester"};
  CHECK(audit::erase(rig.ledger(), erasure).at("records") == 3);
  std::filesystem::rename(rig.folder / "moved", rig.folder / "archive");
  CHECK(!contains(exported(rig, true), R"("ann")"));
  check_still_verifies(rig, checkpoint_of(rig));
}
