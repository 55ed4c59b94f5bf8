// A forger with the store and the gate's secret rewrites a record, and chains and seals all anew.
// With no checkpoint to go by, what others signed must still give it away.
#include "audit/history.hpp"
#include "json/canonical.hpp"

using namespace wg;
using namespace wg::testing;

namespace {

// A well-formed JWS, with a signature that was made for something else.
void spoil_signature(json::Object& evidence, std::string_view name) {
  std::string jws = evidence.find(name)->string();
  char& digit = jws[jws.size() - 10];
  digit = digit == 'A' ? 'B' : 'A';
  evidence.set(name, jws);
}

json::Object& order_in(json::Object& evidence) {
  return evidence.find("facts")->object().find("order")->object();
}

struct Forger : History {
  using Edit = std::function<void(json::Object& body, json::Object& evidence)>;

  void rewrite(std::uint64_t index, const Edit& edit) {
    forge(*this, [&](records::Record& record) {
      if (record.index == index) edit(record.members.object(), record.evidence->object());
    });
  }

  void expect(const std::vector<std::string>& parts, const std::string& problem, const Edit& edit) {
    honest.put_back(*this);
    const std::uint64_t index = find(parts);
    rewrite(index, edit);
    for (const json::Value& report :
         {testing::verified(*this), verified_export(*this, exported(*this, true))}) {
      CHECK_CONTAINS(finding(report), fmt::format("record {}: ", index));
      CHECK_CONTAINS(finding(report), problem);
    }
  }

  const Contents honest{*this};
};

}  // namespace

TEST_CASE("a forged decision is caught by the agent's signature and the policy") {
  Forger rig;
  rig.expect({rig.paid}, "not signed by the key",
             [](auto&, auto& evidence) { spoil_signature(evidence, "envelope"); });
  rig.expect({rig.paid}, "not those that the agent signed",
             [](auto& body, auto&) { body.set("public", J(R"({"amount":1})")); });
  rig.expect({rig.paid}, "its user is not its envelope's", [](auto&, auto& evidence) {
    evidence.set("user", J(R"({"id":"u-2","roles":["support"]})"));
  });
  rig.expect({rig.paid}, "its key is not its agent's",
             [](auto& body, auto&) { body.set("agent", "scapegoat"); });
  rig.expect({rig.paid}, "another answer",
             [](auto&, auto& evidence) { order_in(evidence).set("status", "cancelled"); });
  rig.expect({rig.paid}, "do not match their schema",
             [](auto&, auto& evidence) { order_in(evidence).set("paid", "all"); });
  rig.expect({rig.denied}, "another answer", [](auto& body, auto&) {
    body.set("outcome", "execute");
    body.set("state", "running");
  });
  rig.expect({rig.paid}, "not its lease's",
             [](auto& body, auto&) { body.set("deadline", *body.find("time")); });
}

TEST_CASE("a forged approval is caught") {
  Forger rig;
  const std::string approval = R"("type":"approval")";
  const std::string execute = R"("outcome":"execute")";
  rig.expect({approval}, "not signed by the key",
             [](auto&, auto& evidence) { spoil_signature(evidence, "approval"); });
  rig.expect({approval}, "another approver",
             [](auto&, auto& evidence) { evidence.set("approver", "scapegoat"); });
  rig.expect({approval}, "it names no request", [](auto& body, auto&) { body.erase("request"); });
  rig.expect({approval, rig.declined}, "signed the opposite", [](auto& body, auto&) {
    body.set("decision", "approve");
    body.erase("state");
  });
  const json::Value borrowed = rig.log().at(rig.find({approval})).evidence->at("approval");
  rig.expect({approval, rig.queued}, "signed for another request",
             [&](auto&, auto& evidence) { evidence.set("approval", borrowed); });
  rig.expect({rig.approved, execute}, "a round of asking that is not its request's",
             [](auto& body, auto&) { body.set("asked", 1); });
  rig.expect({rig.approved, execute}, "an approval of other terms",
             [](auto&, auto& evidence) { order_in(evidence).set("paid", 150); });
  rig.expect({approval}, "other roles",
             [](auto&, auto& evidence) { evidence.set("roles", J(R"(["owner"])")); });
  rig.expect({rig.approved, execute}, "never given",
             [](auto& body, auto&) { body.set("approvals", J("[1]")); });
  rig.expect({rig.approved, execute}, "another answer",
             [](auto& body, auto&) { body.erase("approvals"); });
}

TEST_CASE("a forged result or claim is caught by the executor's signature") {
  Forger rig;
  const std::string result = R"("type":"result")";
  rig.expect({result}, "another result", [](auto&, auto& evidence) { evidence.set("result", 1); });
  rig.expect({result}, "ended otherwise", [](auto& body, auto&) { body.set("state", "failed"); });
  rig.expect({result, rig.queued}, "not signed by this key",
             [](auto&, auto& evidence) { spoil_signature(evidence, "receipt"); });
  rig.expect({rig.queued, "executor_key"}, "not signed by the key",
             [](auto&, auto& evidence) { spoil_signature(evidence, "claim"); });
  const json::Value borrowed = rig.log().at(rig.find({result})).evidence->at("receipt");
  rig.expect({result, rig.approved}, "receipt is for another request",
             [&](auto&, auto& evidence) { evidence.set("receipt", borrowed); });
}

TEST_CASE("a forged key or policy is caught") {
  Forger rig;
  rig.expect({R"("role":"agent")"}, "another id",
             [&](auto& body, auto&) { body.set("jwk", rig.supervisor->public_key().jwk()); });
  rig.expect({R"("type":"policy")"}, "not the one that it names", [](auto&, auto& evidence) {
    evidence.set("text", shop_policy({{"> 200", "> 900"}}));
  });
}

TEST_CASE("one envelope cannot run twice under two names") {
  Forger rig;
  const json::Object first = rig.log().at(rig.find({rig.paid})).evidence->object();
  rig.rewrite(rig.find({rig.failed}), [&](auto&, auto& evidence) { evidence = first; });
  CHECK_CONTAINS(finding(verified(rig)), "its request's name is not its envelope's");
  CHECK_CONTAINS(finding(verified_export(rig, exported(rig, true))), "id was used before");
}
