#include <rapidcheck.h>

#include <algorithm>
#include <random>

#include "json/canonical.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

const std::optional<User> kClerk = User{"u-1", {"clerk"}};

// Asks pay for an amount when each counter holds `total`.
struct Payment {
  Payment(const std::string& text, std::string_view amount, int total = 0)
      : policy(load(text, "p.yaml")) {
    const Capability& pay = *policy->find("pay");
    const json::Value args = testing::J(fmt::format(R"({{"account":7,"amount":{}}})", amount));
    assessment = assess(pay, {args, json::Object(), kClerk, "bot", "accounts/7", {}});
    verdict = judge(pay, assessment, std::vector(assessment.demands.size(), Decimal(total)));
  }

  // Such as "deny rule:a limit:day".
  [[nodiscard]] std::string summary() const {
    std::string out = std::array{"allow", "approval", "deny"}[static_cast<int>(verdict.answer)];
    for (const Reason& reason : verdict.reasons) {
      CHECK(!reason.message.empty());
      out += " " + reason.code + (reason.rule.empty() ? "" : ":" + reason.rule);
    }
    return out;
  }

  std::shared_ptr<const Policy> policy;
  Assessment assessment;
  Verdict verdict;
};

std::string with_approvers(const std::string& text) {
  return text + "    approval: {roles: [boss]}\n";
}

TEST_CASE("the agent and the user's role must both admit a request") {
  const auto policy = load(pay_text(), "p.yaml");
  CHECK(!admit(*policy, "pay", "bot", kClerk));
  CHECK(admit(*policy, "pay", "other", kClerk)->code == "agent_not_allowed");
  CHECK(admit(*policy, "pay", "bot", User{"u-1", {"guest"}})->code == "role_not_allowed");
  CHECK(admit(*policy, "pay", "bot", std::nullopt)->code == "role_not_allowed");
  CHECK_CONTAINS(admit(*policy, "pya", "bot", kClerk)->message, "\"pay\"");
  CHECK(admit(*policy, "pya", "other", kClerk)->message == "There is no such capability.");
  CHECK(!admit(*load(pay_with("roles: [clerk]", "unattended: true"), ""), "pay", "bot",
               std::nullopt));
}

TEST_CASE("arguments are closed, and name the resource") {
  const auto policy = load(pay_text(), "p.yaml");
  const auto code = [&](const char* args, const char* resource) {
    const Capability& pay = *policy->find("pay");
    const auto reasons = check_args(pay, testing::J(args));
    if (!reasons.empty()) return reasons[0].code;
    return check_target(pay, target_of(pay, testing::J(args), kClerk), resource)
        .value_or(Reason())
        .code;
  };
  CHECK(code(R"({"account":7.0,"amount":1})", "accounts/7").empty());
  CHECK(code(R"({"account":7,"amount":1})", "accounts/07") == "resource_mismatch");
  CHECK(code(R"({"account":7,"amount":1,"approved":true})", "accounts/7") == "invalid_args");
  CHECK(code(R"({"account":1e30,"amount":1})", "accounts/1e+30") == "invalid_args");
  for (const char* id : {"9007199254740993", "18446744073709551615"}) {
    CHECK(code(fmt::format(R"({{"account":{},"amount":1}})", id).c_str(),
               (std::string("accounts/") + id).c_str())
              .empty());
  }
  CHECK(code(R"({"account":18446744073709551616,"amount":1})", "") == "invalid_args");
}

TEST_CASE("facts lose their undeclared members, and wrong ones are an error") {
  const auto policy =
      load(pay_with("    rules:",
                    "    facts: {properties: {a: {type: number}}, required: [a]}\n    rules:"),
           "");
  const Capability& pay = *policy->find("pay");
  CHECK(conform_facts(pay, testing::J(R"({"a":1,"card":"4242"})")) == testing::J(R"({"a":1})"));
  CHECK_CONTAINS(testing::error_of([&] { conform_facts(pay, testing::J(R"({"a":"1"})")); }),
                 "facts.a");
  CHECK_CONTAINS(testing::error_of([&] { conform_facts(pay, {}); }), "do not match their schema");
}

TEST_CASE("facts that are all optional do not vanish, unless the log has them so") {
  const auto policy = load(
      pay_with("    rules:", "    facts: {properties: {debt: {type: number}}}\n    rules:"), "");
  const Capability& pay = *policy->find("pay");
  for (const char* facts : {"null", R"({"facts":{"debt":9}})"}) {
    CHECK_CONTAINS(testing::error_of([&] { conform_facts(pay, testing::J(facts)); }), "\"debt\"");
  }
  CHECK(conform_facts(pay, testing::J(R"({"debt":null})")) == json::Object());
  CHECK(conform_facts(pay, json::Object(), Origin::stored) == json::Object());
}

TEST_CASE("deny wins, then approval, then allow, in any order") {
  CHECK(rc::check([](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::string rules = "{id: never, allow: false}";
    int strongest = -1;
    for (auto i = random() % 5; i > 0; --i) {
      const auto answer = static_cast<int>(random() % 3);
      const bool matches = random() % 2 == 0;
      if (matches) strongest = std::max(strongest, answer);
      rules += fmt::format("\n      - {{id: r{}, {}: {}}}", i,
                           std::array{"allow", "approval", "deny"}[answer], matches);
    }
    const Payment payment(with_approvers(pay_with("{id: small, allow: args.amount < 50}", rules)),
                          "1");
    RC_ASSERT(static_cast<int>(payment.verdict.answer) == (strongest < 0 ? 2 : strongest));
    RC_ASSERT((payment.verdict.reasons.at(0).code == "no_rule") == (strongest < 0));
  }));
}

TEST_CASE("an error in any rule or limit denies") {
  CHECK(Payment(pay_with_rule("{id: a, deny: 1 / (args.account - 7) > 0}"), "1").summary() ==
        "deny rule_error:a");
  CHECK(Payment(pay_with_rule("{id: a, allow: args.account * 9223372036854775807 > 0}"), "1")
            .summary() == "deny rule_error:a");
  CHECK(Payment(pay_with("max: 100", "max: 1 / args.amount"), "0").summary() ==
        "deny rule_error:day");
  CHECK(Payment(pay_text(), "1e-60", 1).summary() == "allow rule:small");
  CHECK(Payment(pay_text(), "1e-60", 100).summary() == "deny limit:day");
  const Payment negative(pay_text(), "-5");
  CHECK(negative.summary() == "deny rule_error:day");
  CHECK(negative.assessment.demands.empty());
}

TEST_CASE("cost is bounded by steps, so a slow machine decides the same") {
  std::string costly = "args.amount > 0";
  for (const char name : std::string("abcdefgh")) {
    costly = fmt::format("[0,1,2,3,4,5,6,7,8,9].all({}, {})", name, costly);
  }
  CHECK(Payment(pay_with_rule("{id: a, allow: '" + costly + "'}"), "1").summary() ==
        "deny rule_error:a");
}

TEST_CASE("arithmetic on arguments is exact") {
  CHECK(Payment(pay_with("< 50", "+ 0.2 <= 0.3"), "0.1").summary() == "allow rule:small");
  CHECK(Payment(pay_with_rule("{id: a, deny: args.amount + 1 == 49649733058}"), "49649733057")
            .summary() == "deny rule:a limit:day");
}

TEST_CASE("a limit is passed above its max, and says whether waiting helps") {
  CHECK(Payment(pay_text(), "40", 60).summary() == "allow rule:small");
  const Payment over(pay_text(), "40.01", 60);
  CHECK(over.summary() == "deny limit:day");
  CHECK(over.verdict.will_clear);
  CHECK(!Payment(pay_with("24h", "forever"), "41", 60).verdict.will_clear);
  CHECK(!Payment(pay_with("max: 100", "max: 10"), "41").verdict.will_clear);
  CHECK(!Payment(pay_text(), "51", 60).verdict.will_clear);
}

TEST_CASE("a limit that asks for approval only tightens an allow") {
  const std::string text = with_approvers(pay_with("24h", "24h, over: approval"));
  CHECK(Payment(text, "41", 60).summary() == "approval limit:day");
  CHECK(Payment(text, "51", 60).summary() == "deny no_rule");
}

TEST_CASE("modes stage a rollout") {
  const std::string propose = with_approvers(pay_with("mode: auto", "mode: propose"));
  CHECK(Payment(propose, "1").summary() == "approval propose rule:small");
  CHECK(Payment(propose, "51").summary() == "deny no_rule");
  const std::string read_only = pay_with("mode: auto", "mode: read_only");
  CHECK(Payment(read_only, "1").summary() == "deny read_only rule:small");
  CHECK(Payment(read_only, "1", 100).summary() == "deny read_only limit:day");
  CHECK(!Payment(read_only, "1", 100).verdict.will_clear);
  CHECK(Payment(read_only, "1").verdict.otherwise == Answer::allow);
  const std::string observe = pay_with("mode: auto", "mode: observe\n    accept_risk: It is live.");
  CHECK(Payment(observe, "1", 100).summary() == "allow observe limit:day");
  CHECK(Payment(observe, "1", 100).verdict.otherwise == Answer::deny);
  CHECK(Payment(observe, "51").assessment.counts.size() == 1);
  CHECK(!Payment(pay_text(), "1").verdict.otherwise);
}

TEST_CASE("a scope is the JSON array of its keys") {
  const auto scope = [](const char* per) {
    return Payment(pay_with("[agent]", per), "1.50").assessment.demands.at(0).scope;
  };
  CHECK(scope("[resource]") == R"(["accounts/7"])");
  CHECK(scope("[]") == "[]");
  CHECK(scope("[user, args.amount, agent]") == R"(["bot",1.5,"u-1"])");
  CHECK(scope("[user.roles]") == R"([["clerk"]])");
}

TEST_CASE("the subject is named, or the request is denied") {
  const auto with = [](const std::string& subject) {
    return Payment(pay_with("    rules:", "    subject: " + subject + "\n    rules:"), "1");
  };
  CHECK(with("args.account").assessment.subject == "7");
  CHECK(with("user.id").assessment.subject == "u-1");
  CHECK(with("user.roles[3]").summary() == "deny rule_error");
}

TEST_CASE("schemas give conditions their types") {
  const auto error = [](const std::string& schema, const std::string& condition) {
    return load_error(edited(edited(pay_with_rule("id: a\n        deny: " + condition),
                                    "region: {type: string}", "v: " + schema),
                             "[account, amount]", "[account, amount, v]"));
  };
  CHECK(error("{type: string, format: date-time}", "args.v < now") == "no error");
  CHECK(error("{type: array, items: {type: number}}", "args.v.exists(x, x > 0.5)") == "no error");
  CHECK(error("{type: object, additionalProperties: {type: integer}}", "args.v['k'] > 1") ==
        "no error");
  CHECK(error("{type: object, properties: {v: {$ref: '#'}}}", "has(args.v.v)") == "no error");
  CHECK_CONTAINS(error("{type: [string, 'null']}", "args.v == 'a'"), "has(");
  const std::string tagged =
      "{oneOf: [{properties: {kind: {const: a}, n: {type: integer}}, required: [kind, n]},"
      " {properties: {kind: {const: b}}, required: [kind]}]}";
  CHECK(error(tagged, "args.v.kind == 'a' && has(args.v.n) && args.v.n > 1") == "no error");
  CHECK_CONTAINS(error(tagged, "args.v.n > 1"), "has(");
}

}  // namespace
}  // namespace wg::policy
