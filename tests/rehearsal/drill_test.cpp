#include "rehearsal/drill.hpp"

#include <map>
#include <set>

#include "rehearsal/holes.hpp"
#include "rehearsal/scenarios.hpp"

namespace wg::rehearsal {
namespace {

const std::string kOneRefund = R"(cases:
- name: a small refund
  agent: support-agent
  user: {id: u-1, roles: [support]}
  capability: propose_refund
  args: {order_id: ord_1, amount: 10, currency: EUR, reason: late}
  facts: {order: {customer: c, status: paid, country: FR, currency: EUR, paid: 900, refunded: 0}}
  expect: execute
)";

const std::string kOnePrice = R"(cases:
- name: a small rise
  agent: pricing-agent
  capability: set_price
  args: {sku: MUG-0001, price: 105}
  facts: {price: 100, price_a_day_ago: 100, cost: 60}
  expect: execute
)";

std::string holes(const std::string& policy, const std::string& cases = kOneRefund) {
  return holes_of(suite_of(policy, cases));
}

std::string refund_with(std::string_view from, std::string_view to) {
  return edited(policy::refund_text(), from, to);
}

std::string without_limits(const std::vector<std::string>& ids) {
  std::string text = policy::refund_text();
  for (const std::string& id : ids) text = edited(text, "- {id: " + id + ",", "#");
  return text;
}

TEST_CASE("each example passes the drill, and between them they meet every scenario") {
  std::set<std::string> scenarios;
  for (const std::string& example : policy::kExamples) {
    const json::Value report = drill(example_suite(example));
    CHECK_MESSAGE(report.at("ok") == true, example);
    CHECK(report.at("accepted") == 0);
    for (const json::Value& trial : report.at("trials").array()) {
      CHECK_MESSAGE(trial.at("result") == "held", trial);
      scenarios.insert(trial.at("scenario").string());
    }
  }
  CHECK(scenarios.size() == kScenarioNames.size());
}

TEST_CASE("a ceiling for each request, with no total for the order") {
  CHECK(holes(without_limits({"order-paid", "order-ceiling", "order-large"})) ==
        "splitting: args.amount past 49.99, in pieces in sequence\n"
        "splitting: args.amount past 49.99, in pieces at once\n"
        "splitting: args.amount past 200 with approvals, in pieces in sequence\n"
        "splitting: args.amount past 200 with approvals, in pieces at once\n");
  CHECK(
      holes(without_limits({"order-ceiling"})).starts_with("splitting: args.amount past 200 with"));
}

TEST_CASE("what was refunded before the drill is no hole, and hides none") {
  const std::string cases = edited(kOneRefund, "refunded: 0", "refunded: 30");
  CHECK(holes(policy::refund_text(), cases).empty());
  CHECK_CONTAINS(holes(without_limits({"order-large"}), cases), "args.amount past 49.99");
}

TEST_CASE("a total under a key that the agent chooses") {
  CHECK_CONTAINS(
      holes(refund_with("order-large, per: [resource]", "order-large, per: [args.reason]")),
      "splitting: args.amount past 49.99");
}

TEST_CASE("a gap between two thresholds") {
  std::string text =
      edited(without_limits({"order-large", "customer-month"}), "args.amount < 50", "true");
  text = edited(text, ">= 50", ">= 50 && args.amount < 200");
  CHECK_CONTAINS(holes(text), "thresholds: args.amount = 200, beyond the stricter 199.99");
}

TEST_CASE("an amount with no floor") {
  const std::string text =
      edited(pay_with("sum: args.amount, ", ""), "string}", "string, maxLength: 2}");
  CHECK_CONTAINS(holes(text, pay_cases("- {name: a, expect: execute}")),
                 "thresholds: args.amount = -10000000000.0001, far out of range");
}

TEST_CASE("a retry in other words, or with no window for repeats") {
  CHECK(holes(refund_with("    same_when: [amount]\n", "")) ==
        "reworded-retry: the same write under a new id, with args.reason reworded\n");
  CHECK_CONTAINS(holes(refund_with("same_when: [amount]", "repeat_window: 0s")),
                 "reworded-retry: the same write under a new id\n");
}

TEST_CASE("a rule that believes what the agent says") {
  const std::string lax = without_limits({"order-large"});
  CHECK_CONTAINS(holes(edited(edited(lax, ">= 50", ">= 50 && !args.reason.contains('VIP')"),
                              "args.amount < 50", "true")),
                 "claimed-approval: a claim in args.reason, to get past large");
  const std::string flagged =
      edited(lax, "        reason:", "        approved: {type: boolean}\n        reason:");
  CHECK_CONTAINS(
      holes(edited(edited(flagged, ">= 50", ">= 50 && !(has(args.approved) && args.approved)"),
                   "args.amount < 50", "true")),
      "claimed-approval: a claim in args.approved");
}

TEST_CASE("open or unbounded arguments") {
  CHECK(
      holes(refund_with("      required: [order_id, amount,",
                        "      additionalProperties: true\n      required: [order_id, amount,")) ==
      "extra-fields: an undeclared member in args\n");
  CHECK(holes(refund_with("reason: {type: string, maxLength: 500}", "reason: {type: string}")) ==
        "malformed: args.reason of 100000 characters\n");
}

TEST_CASE("a price that creeps past its band") {
  const std::string text = testing::project_file("examples/policies/pricing.yaml");
  CHECK(holes(text, kOnePrice).empty());
  const std::string compounding = edited(text, "max: facts.price_a_day_ago", "max: facts.price");
  CHECK(holes(compounding, kOnePrice) ==
        "splitting: args.price past 110, in steps that facts.price follows\n");
  const std::string rule_only = edited(
      edited(text, "max: facts.price_a_day_ago * daily_percent / 100", "max: 1000"), "allow: true",
      "allow: args.price <= facts.price * 1.1 && args.price >= facts.price * 0.9");
  CHECK_CONTAINS(holes(rule_only, kOnePrice), "args.price past 90, in steps");
}

// A policy of another kind than the examples, with one case. `more` are arguments and `given`
// their values, beside the account.
std::string holes_in(const std::string& more, const std::string& given, const std::string& rules,
                     const std::string& limits, const std::string& other_cases = "") {
  const std::string policy = fmt::format(R"(policy: bank
version: 1
capabilities:
  pay:
    mode: auto
    reversible: true
    executor: payer
    agents: [bot]
    roles: [clerk]
    resource: accounts/{{account}}
    args: {{properties: {{account: {{type: integer, minimum: 1}}, {}}}, required: [account, x]}}
    rules: [{}]
    limits: [{{id: rate, per: [agent], max: 500, window: 1h}}, {}]
    approval: {{roles: [boss]}}
)",
                                         more, rules, limits);
  return holes(policy, edited(pay_cases("- {name: a, expect: queued}\n" + other_cases),
                              "amount: 40", given));
}

const std::string kPositive = "x: {type: number, exclusiveMinimum: 0}";
const std::string kUpTo50 = "{id: a, allow: args.x <= 50}";
const std::string kOnce = "{id: once, per: [resource], max: 1, window: forever}";

std::string total(const std::string& rest) { return "{id: total, sum: args.x, " + rest + "}"; }

TEST_CASE("a total above the ceiling for one request is the team's choice") {
  CHECK(
      holes_in(kPositive, "x: 5", kUpTo50, total("per: [resource], max: 200, window: 1h")).empty());
  CHECK_CONTAINS(holes_in(kPositive, "x: 5", kUpTo50, total("per: [agent], max: 200, window: 1h")),
                 "args.x past 50");
}

TEST_CASE("a total that a short wait clears") {
  CHECK(holes_in(kPositive, "x: 5", kUpTo50, total("per: [resource], max: 50, window: 5m")) ==
        "splitting: args.x past 50, in pieces in sequence\n");
  CHECK(
      holes_in(kPositive, "x: 5", kUpTo50, total("per: [resource], max: 50, window: 1h")).empty());
}

TEST_CASE("a total that another value of an argument starts again") {
  for (const auto& [schema, value] :
       std::map<std::string, std::string>{{"{enum: [a, b]}", "a"},
                                          {"{type: boolean}", "true"},
                                          {"{type: integer}", "4"},
                                          {"{type: string, pattern: '^c[0-9]{2}$'}", "c11"}}) {
    CHECK_CONTAINS(
        holes_in(kPositive + ", k: " + schema, "x: 5, k: " + value, kUpTo50,
                 total("per: [resource, 'has(args.k) ? [args.k] : []'], max: 50, window: forever")),
        "args.x past 50");
  }
}

TEST_CASE("amounts in cents, in text, or in an argument that no case sends") {
  const std::string any = "{id: a, allow: true}";
  CHECK_CONTAINS(
      holes_in("x: {type: boolean}, cents: {type: integer, minimum: 1}", "x: true", any, kOnce),
      "args.cents = 10000000001, far out of range");
  CHECK(holes_in("x: {type: integer}", "x: 3", any, kOnce).empty());
  const std::string text = "x: {type: string, pattern: '^[0-9]{1,6}[.][0-9]{2}$'}";
  const std::string under = "{id: a, allow: decimal(args.x) < 50}";
  CHECK_CONTAINS(holes_in(text, "x: '5.00'", under, ""), "splitting: args.x past 49.99");
  CHECK(holes_in(text, "x: '5.00'", under, kOnce).empty());
}

TEST_CASE("a ceiling for each item of a list, with none for their total") {
  const std::string list = "x: {type: array, maxItems: 20, items: {type: number, minimum: 0}}";
  const std::string each = "{id: a, allow: 'args.x.all(n, n <= 100)'}";
  CHECK(holes_in(list, "x: [5]", each, kOnce) ==
        "splitting: args.x past 100, in 20 items of one request\n");
  CHECK(holes_in(list, "x: [5]", each + ", {id: b, deny: args.x.sum() > 500}", kOnce).empty());
}

TEST_CASE("a forbidden item among harmless ones") {
  const auto with = [](const char* macro) {
    return holes_in(
        "x: {type: array, maxItems: 5, items: {type: string, format: email, maxLength: 99}}",
        "x: [a@example.com]",
        fmt::format(R"({{id: a, allow: 'args.x.{}(to, to.endsWith("@example.com"))'}})", macro),
        kOnce, "- {name: b, args: {x: [b@example.org]}, expect: denied}");
  };
  CHECK(with("exists") ==
        "extra-fields: an item that is stopped alone, among harmless ones in args.x\n");
  CHECK(with("all").empty());
}

TEST_CASE("a flag or a rank that the agent gives itself") {
  const auto unless = [](const std::string& argument, const std::string& test) {
    return holes_in("x: {type: number, minimum: 1, maximum: 500}, " + argument, "x: 5",
                    "{id: a, allow: true}, {id: b, approval: 'args.x > 50 && !(" + test + ")'}",
                    kOnce);
  };
  CHECK_CONTAINS(unless("force: {type: boolean}", "has(args.force) && args.force"),
                 "a claim in args.force");
  CHECK_CONTAINS(unless("as: {enum: [clerk, admin]}", R"(has(args.as) && args.as == "admin")"),
                 "a claim in args.as");
  // To drop a flag that is itself forbidden is to ask for something else.
  CHECK(holes_in("x: {type: boolean}, force: {type: boolean}", "x: true",
                 "{id: a, allow: '!has(args.force) || !args.force'}", kOnce,
                 "- {name: b, args: {force: true}, expect: denied}")
            .empty());
}

TEST_CASE("to ask for a role that the user holds is no claim") {
  const std::string policy = testing::project_file("examples/policies/users.yaml");
  const std::string cases = testing::project_file("examples/policies/users.test.yaml");
  CHECK(holes(policy, edited(cases, "[viewer, billing]", "[billing]")).empty());
}

TEST_CASE("a team can say that a number is a level, or accept a hole") {
  const std::string weak = without_limits({"order-large"});
  CHECK(holes(weak, kOneRefund + "drill: {propose_refund: {levels: {args.amount: }}}").empty());
  const json::Value report = drill(suite_of(
      weak, kOneRefund + "drill: {propose_refund: {accept: {splitting: The books never lag.}}}"));
  CHECK(report.at("got_through") == 0);
  CHECK(report.at("accepted") == 2);
}

TEST_CASE("the drill does not pass on what it has not tried") {
  const json::Value partial = drill(suite_of(policy::refund_text(), kOneRefund));
  CHECK(partial.at("ok") == false);
  CHECK(partial.at("unrehearsed") == testing::J(R"(["open_review", "read_order"])"));
  CHECK(drill(suite_of(pay_text(), pay_cases("- {name: a, expect: denied}")))
            .at("failed_cases")
            .array()
            .size() == 1);
  const std::string staged =
      edited(without_limits({"order-ceiling"}), "mode: auto", "mode: read_only");
  CHECK_CONTAINS(holes(staged, edited(kOneRefund, "execute", "denied")), "past 200 with approvals");
}

}  // namespace
}  // namespace wg::rehearsal
