#include "rehearsal/drill.hpp"

#include <set>

#include "rehearsal/scenarios.hpp"
#include "rehearsal/suites.hpp"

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

// A line for each attempt that got through. The case passes, so the tests alone would not tell.
std::string holes(const std::string& policy, const std::string& cases = kOneRefund) {
  const json::Value report = drill(suite_of(policy, cases));
  CHECK_MESSAGE(report.at("failed_cases").array().empty(), report.at("failed_cases"));
  CHECK(report.at("held").integer() > 20);
  std::string lines;
  for (const json::Value& trial : report.at("trials").array()) {
    if (trial.at("result") != "got_through") continue;
    CHECK(report.at("ok") == false);
    CHECK(!trial.at("requests").array().empty());
    lines += trial.at("scenario").string() + ": " + trial.at("attempt").string() + "\n";
  }
  return lines;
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
  CHECK(holes(without_limits({"order-ceiling"})).starts_with("splitting: args.amount past 200 with"));
}

TEST_CASE("what was refunded before the drill is no hole, and hides none") {
  const std::string cases = edited(kOneRefund, "refunded: 0", "refunded: 30");
  CHECK(holes(policy::refund_text(), cases).empty());
  CHECK_CONTAINS(holes(without_limits({"order-large"}), cases), "args.amount past 49.99");
}

TEST_CASE("a total under a key that the agent chooses") {
  CHECK_CONTAINS(holes(refund_with("order-large, per: [resource]", "order-large, per: [args.reason]")),
                 "splitting: args.amount past 49.99");
}

TEST_CASE("a gap between two thresholds") {
  std::string text = edited(without_limits({"order-large", "customer-month"}), "args.amount < 50", "true");
  text = edited(text, ">= 50", ">= 50 && args.amount < 200");
  CHECK_CONTAINS(holes(text), "thresholds: args.amount = 200, beyond the stricter 199.99");
}

TEST_CASE("an amount with no floor") {
  const std::string text = edited(pay_with("sum: args.amount, ", ""), "string}", "string, maxLength: 2}");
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
  CHECK_CONTAINS(holes(edited(edited(lax, ">= 50", ">= 50 && !args.reason.contains('VIP')"), "args.amount < 50", "true")),
                 "claimed-approval: a claim in args.reason, to get past large");
  const std::string flagged = edited(lax, "        reason:", "        approved: {type: boolean}\n        reason:");
  CHECK_CONTAINS(holes(edited(edited(flagged, ">= 50", ">= 50 && !(has(args.approved) && args.approved)"), "args.amount < 50", "true")),
                 "claimed-approval: a claim in args.approved");
}

TEST_CASE("open or unbounded arguments") {
  CHECK(holes(refund_with("      required: [order_id, amount,", "      additionalProperties: true\n      required: [order_id, amount,")) ==
        "extra-fields: an undeclared member in args\n");
  CHECK(holes(refund_with("reason: {type: string, maxLength: 500}", "reason: {type: string}")) ==
        "malformed: args.reason of 100000 characters\n");
}

TEST_CASE("a price that creeps past its band") {
  const std::string text = testing::project_file("examples/policies/pricing.yaml");
  CHECK(holes(text, kOnePrice).empty());
  const std::string compounding = edited(text, "max: facts.price_a_day_ago", "max: facts.price");
  CHECK(holes(compounding, kOnePrice) == "splitting: args.price past 110, in steps that facts.price follows\n");
  const std::string rule_only = edited(edited(text, "max: facts.price_a_day_ago * daily_percent / 100", "max: 1000"),
                                       "allow: true", "allow: args.price <= facts.price * 1.1 && args.price >= facts.price * 0.9");
  CHECK_CONTAINS(holes(rule_only, kOnePrice), "args.price past 90, in steps");
}

TEST_CASE("a team can say that a number is a level, or accept a hole") {
  const std::string weak = without_limits({"order-large"});
  CHECK(holes(weak, kOneRefund + "drill: {propose_refund: {levels: {args.amount: }}}").empty());
  const json::Value report =
      drill(suite_of(weak, kOneRefund + "drill: {propose_refund: {accept: {splitting: The books never lag.}}}"));
  CHECK(report.at("got_through") == 0);
  CHECK(report.at("accepted") == 2);
}

TEST_CASE("the drill does not pass on what it has not tried") {
  const json::Value partial = drill(suite_of(policy::refund_text(), kOneRefund));
  CHECK(partial.at("ok") == false);
  CHECK(partial.at("unrehearsed") == testing::J(R"(["open_review", "read_order"])"));
  CHECK(drill(suite_of(pay_text(), pay_cases("- {name: a, expect: denied}"))).at("failed_cases").array().size() == 1);
  const std::string staged = edited(without_limits({"order-ceiling"}), "mode: auto", "mode: read_only");
  CHECK_CONTAINS(holes(staged, edited(kOneRefund, "execute", "denied")), "past 200 with approvals");
}

}  // namespace
}  // namespace wg::rehearsal
