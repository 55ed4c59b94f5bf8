// As forgery_test.cpp, for what log format 2 added.
#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/repairs.hpp"
#include "audit/history.hpp"
#include "envelope/writ.hpp"
#include "requests/closures.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

struct Rewriter : Rig {
  using Edit = std::function<void(records::Record&)>;
  using SealedEdit = std::function<void(records::Sealed&)>;
  enum Where { anywhere, at_the_gate };

  explicit Rewriter(const std::string& policy = shop_policy()) : Rig(policy, On::sqlite) {}

  // The honest log verifies, and is put back afterwards.
  void expect(const std::vector<std::string>& parts, const std::string& problem, const Edit& edit,
              Where where = anywhere, const SealedEdit& edit_sealed = {}) {
    CAPTURE(problem);
    CHECK(finding(testing::verified(*this)) == "ok");
    const Contents honest(*this);
    const std::uint64_t index = find_line(*this, parts);
    forge(
        *this,
        [&](records::Record& record) {
          if (record.index == index) edit(record);
        },
        [&](std::uint64_t place, records::Sealed& sealed) {
          if (place == index && edit_sealed) edit_sealed(sealed);
        });
    CHECK_CONTAINS(finding(testing::verified(*this)), problem);
    if (where == anywhere) {
      CHECK_CONTAINS(finding(verified_export(*this, exported(*this, true))), problem);
    }
    honest.put_back(*this);
    discard_file(home, "/checkpoint");
  }
  void expect_sealed(const std::vector<std::string>& parts, const std::string& problem,
                     const SealedEdit& edit) {
    expect(
        parts, problem, [](records::Record&) {}, at_the_gate, edit);
  }
};

Rewriter::Edit with_member(const std::string& name, const json::Value& value) {
  return [=](records::Record& record) { record.members.object().set(name, value); };
}

Rewriter::Edit with_evidence(const std::string& name, const json::Value& value) {
  return [=](records::Record& record) { record.evidence->object().set(name, value); };
}

Rewriter::Edit later_by(Duration step) {
  return [=](records::Record& record) {
    record.members.object().set("time", format_time(record.time + step));
  };
}

std::string of_type(std::string_view type) { return fmt::format(R"("type":"{}")", type); }

}  // namespace

TEST_CASE("a forged cancellation or lapse is caught") {
  Rewriter rig;
  const auto stranger = rig.new_key(records::Role::agent, "other-agent");
  const std::string request = rig.submit({.amount = "80"}).request;
  const std::string other = rig.submit({.id = "other", .amount = "80", .order = "ord_2"}).request;
  const auto signed_for = [&](const std::string& name) {
    return requests::sign_cancellation(*rig.agent, name, rig.clock->now());
  };
  requests::cancel_signed(rig.ledger(), signed_for(request));
  rig.expect({of_type("closure")}, "cancelled another request",
             with_evidence("cancellation", signed_for(other)));
  rig.expect({of_type("closure")}, "not a live key of its agent",
             with_member("key", stranger->public_key().kid()));
  rig.clock->advance(25h);
  requests::record_lapses(rig.ledger());
  rig.expect({of_type("closure"), other}, "had not lapsed", later_by(-2h));
}

TEST_CASE("a decision cannot change or shed its writ") {
  Rewriter rig;
  const auto issuer = rig.new_key(records::Role::issuer, "chat");
  const auto other = rig.new_key(records::Role::issuer, "mail");
  admin::revoke_writ(rig.ledger(), "ended", "tester");
  const auto writ = envelope::issue_writ(
      *issuer, {{"aud", "shop-api"}, {"agent", "support-agent"}, {"sub", "u-1"}},
      {.grant = J(R"({"propose_refund": {"uses": 1}})"), .id = "task"}, rig.clock->now());
  json::Value claims = rig.claims({});
  claims.object().set("writ", writ->text);
  CHECK(rig.send(rig.sign(claims)).kind == records::Kind::execute);

  const std::vector decision{of_type("decision")};
  rig.expect(decision, "its envelope", with_member("writ", "another"));
  rig.expect(decision, "its envelope",
             with_member("writ_keys", json::Array{other->public_key().kid()}));
  rig.expect(decision, "its envelope", [](records::Record& record) {
    record.members.object().erase("writ");
    record.members.object().erase("writ_keys");
  });
  rig.expect({of_type("revocation")}, "its writ was revoked", with_member("writ", "task"));
}

TEST_CASE("an attempt is allowed only in doubt, and in time") {
  Rewriter rig(shop_policy({{"    public:", "    idempotent_for: 1h\n    public:"}}));
  const std::string request = rig.submit({}).request;
  rig.clock->advance(6min);
  CHECK(rig.resume(request, {}).attempt == 2);
  rig.complete(request);
  rig.expect({of_type("attempt")}, "may still have been running", later_by(-2min));
  rig.expect({of_type("attempt")}, "too late", later_by(50min));
  rig.expect({of_type("attempt")}, "not its request's next", with_member("attempt", 3));
  rig.expect({of_type("result")}, "another attempt may have gone through",
             with_member("state", "failed"));
}

TEST_CASE("a write starts again only after a fence, and only a marked one has a fence") {
  Rewriter rig;
  const auto boss = rig.new_key(records::Role::approver, "boss", {"supervisor"});
  const Refund large{.amount = "80"};
  const std::string request = rig.submit(large).request;
  rig.vote(*boss, request);
  const auto start = [&] {
    return decide_marked(rig, requests::resume(rig.ledger(), request, large.user, nullptr), large)
        .kind;
  };
  CHECK(start() == records::Kind::execute);
  rig.clock->advance(6min);
  fence(rig, request);
  CHECK(start() == records::Kind::execute);
  CHECK(finding(verified_export(rig, exported(rig, true))) == "ok");
  rig.expect({R"("marked":true)"}, "has no marker",
             [](records::Record& record) { record.members.object().erase("marked"); });
  rig.expect({of_type("fence")}, "as it was before it started", with_member("state", "queued"));
  rig.expect({of_type("fence")}, "cannot follow a request that is running",
             with_member("state", "failed"));
  rig.complete(request);
  rig.expect({of_type("result")}, "as failed, with no fence", with_member("state", "failed"));
}

TEST_CASE("every requirement needs its own approvers") {
  Rewriter rig(
      shop_policy({{"      - id: small",
                    "      - {id: confirm, approval: true, by: user}\n      - id: small"}}));
  const auto boss = rig.new_key(records::Role::approver, "boss", {"supervisor"});
  const auto user = rig.new_key(records::Role::approver, "u-1", {"supervisor"});
  const Refund large{.amount = "80"};
  const std::string request = rig.submit(large).request;
  rig.vote(*boss, request);
  rig.vote(*user, request);
  // The approvals outlast a policy that changes nothing of what was shown.
  rig.activate(
      shop_policy({{"version: 1", "version: 2"},
                   {"      - id: small",
                    "      - {id: confirm, approval: true, by: user}\n      - id: small"}}));
  CHECK(rig.resume(request, large).kind == records::Kind::execute);
  const std::uint64_t first = find_line(rig, {of_type("approval")});
  for (const std::uint64_t only : {first, first + 1}) {
    rig.expect({R"("outcome":"execute")"}, "too few approvals",
               with_member("approvals", json::Array{only}));
  }
  rig.expect({R"("outcome":"execute")"}, "twice",
             with_member("approvals", json::Array{first, first}));
}

TEST_CASE("tenants keep their approvers and their counts") {
  Rewriter rig(shop_policy({{"policy: shop", "policy: shop\ntenants: true"}}));
  const auto boss = crypto::generate_memory_key(crypto::Algorithm::es256);
  admin::add_key(rig.ledger(), boss->public_key(),
                 {records::Role::approver, "boss", {"supervisor"}, "a"}, "tester");
  const std::string request =
      rig.submit({.amount = "80", .user = {"u-1", {"support"}, "a"}}).request;
  rig.vote(*boss, request);
  CHECK(told(rig.pay({.user = {"u-1", {"support"}, "b"}})) == "execute small");
  CHECK(finding(verified_export(rig, exported(rig, true))) == "ok");
  rig.expect({R"("role":"approver")"}, "not of its request's tenant", with_member("tenant", "b"));
  rig.expect({R"("outcome":"execute")"}, "is not its envelope's", with_evidence("tenant", "c"),
             Rewriter::at_the_gate);
}

TEST_CASE("a sealed part takes all that its request must") {
  Rewriter rig(
      shop_policy({{"    public:",
                    "    history:\n      recent: {of: [propose_refund], within: 1h}\n    public:"},
                   {"allow: args.amount < 50", "allow: history.recent < 5"}}));
  rig.pay({});
  const std::string second = rig.pay({.id = "second", .order = "ord_2"}).request;
  rig.expect({second}, "its count for the history recent",
             with_evidence("history", J(R"({"recent":0,"recent.done":0})")), Rewriter::at_the_gate);
  rig.expect({second}, "facts were loaded before", with_evidence("revision", 7),
             Rewriter::at_the_gate);
  rig.expect_sealed({second}, "uncharged", [](auto& sealed) { sealed.binding.charges.pop_back(); });
  rig.expect_sealed({second}, "not its envelope's",
                    [](auto& sealed) { sealed.binding.targets[0].sameness = Tag(); });
  rig.expect_sealed({second}, "decided again", [](auto& sealed) { sealed.binding.issued = 0; });
}

TEST_CASE("a trial and an observed write say truly what would have happened") {
  for (const char* mode : {"mode: read_only", "mode: observe"}) {
    Rewriter rig(shop_policy({{"mode: auto", mode}}));
    rig.pay({});
    rig.expect({of_type("decision")}, "another answer", with_member("otherwise", "deny"));
    rig.expect_sealed({of_type("decision")}, "uncharged",
                      [](auto& sealed) { sealed.binding.charges.clear(); });
  }
}

TEST_CASE("a recount or a carry adds only to counters that are not yet in use") {
  Rewriter rig;
  rig.pay({});
  rig.submit({.id = "running", .order = "ord_2"});
  const records::Charge live =
      records::open_sealed(rig.ledger().secret(), rig.log().at(4)).binding.charges.at(0);
  rig.activate(shop_policy(
      {{"version: 1", "version: 2"}, {"per: [agent], max: 600", "per: [user], max: 600"}}));
  rig.expect_sealed({of_type("recount")}, "is or was in use",
                    [&](auto& sealed) { sealed.ended[0].charges = {live}; });
  rig.expect_sealed({of_type("recount")}, "is or was in use",
                    [&](auto& sealed) { sealed.ended[0].charges[0].amount = -live.amount; });
  rig.expect_sealed({of_type("recount")}, "has not ended as it says",
                    [](auto& sealed) { sealed.ended[0].name = Tag(); });
  rig.expect_sealed({of_type("carry")}, "is or was in use",
                    [&](auto& sealed) { sealed.binding.charges = {live}; });
  rig.expect({of_type("carry")}, "moves the times",
             with_member("deadline", format_time(rig.clock->now())));
  const std::string counter =
      policy::load(shop_policy(), "shop")->find("propose_refund")->limits.at(0).counter;
  rig.expect({R"("policy":"shop@2")"}, "starts a counter anew",
             with_evidence("generations",
                           json::Array{records::to_members(records::Generation{counter, "00"})}));
}

TEST_CASE("a write is entered only after a restore, and is counted") {
  Rewriter rig;
  rig.ledger().write(
      [](ledger::Writer& writer) { ledger::declare_restore(writer, {.cause = "a test"}); });
  const Refund lost;
  admin::enter_write(rig.ledger(),
                     {"support-agent", lost.id, "propose_refund", rig.claims(lost).at("args"),
                      lost.facts(), lost.user, rig.clock->now()},
                     "tester");
  admin::unpause(rig.ledger(), "", true, "tester");
  rig.expect({of_type("restore")}, "no restore was waiting", [](records::Record& record) {
    record.members.object().set("type", "pause");
    record.members.object().set("by", "tester");
  });
  rig.expect({of_type("entered")}, "of another write", with_member("agent", "scapegoat"));
  rig.expect_sealed({of_type("entered")}, "uncharged",
                    [](auto& sealed) { sealed.binding.charges.clear(); });
}

TEST_CASE("another version of the evaluator or the format is said to be one, and excuses nothing") {
  Rewriter rig;
  const std::string denied = rig.submit({.amount = "201", .paid = "300"}).request;
  rig.expect({denied}, "a later version of Writgate decided it", [](records::Record& record) {
    record.members.object().set("evaluator", policy::kEvaluatorVersion + 1);
    record.members.object().set("reasons", J(R"([{"code":"new"}])"));
  });
  rig.expect({denied}, "names no evaluator", with_member("evaluator", 1));
  rig.expect({of_type("init")}, "needs a later version",
             with_member("format", records::kLogFormat + 1));

  forge(rig, [](records::Record& record) {
    if (record.request) record.members.object().set("evaluator", policy::kEvaluatorVersion + 1);
  });
  const json::Value report = verified(rig);
  CHECK(finding(report) == "ok");
  CHECK(report.at("newer_evaluator") == J(R"({"decisions":1,"differ":0,"records":[]})"));
}
