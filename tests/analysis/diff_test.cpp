#include "analysis/diff.hpp"

#include <fmt/format.h>

#include <re2/re2.h>
#include "analysis/idle_rules.hpp"
#include "json/canonical.hpp"
#include "policy/checklist.hpp"
#include "support/testing.hpp"

namespace wg::testing {
namespace {

constexpr std::chrono::seconds kAmpleTime{60};

std::string edited(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  if (at == std::string::npos) fail(Fault::invalid, "the policy has no {}", from);
  return text.replace(at, from.size(), to);
}

json::Value compared(const std::string& before, const std::string& after,
                     Duration time_limit = kAmpleTime) {
  return analysis::diff(*policy::load(before, "old"), *policy::load(after, "new"), time_limit);
}

// A change, with the verdicts on making it and on undoing it.
struct Change {
  std::string from, to, verdict, undone;
};

void check_both_ways(const std::string& before, const std::string& after, const Change& change) {
  INFO(change.from << " becomes " << change.to);
  const json::Value report = compared(before, after);
  CHECK_MESSAGE(report.at("verdict") == json::Value(change.verdict), report);
  const json::Value undone = compared(after, before);
  CHECK_MESSAGE(undone.at("verdict") == json::Value(change.undone), undone);
}

void check_changes(const std::string& file, const std::vector<Change>& changes) {
  const std::string text = project_file("examples/" + file);
  for (const Change& change : changes) {
    check_both_ways(text, edited(text, change.from, change.to), change);
  }
}

std::string with_rules(std::string_view rules) {
  return fmt::format(R"(
policy: p
version: 1
constants: {{caps: {{EUR: 40, USD: 30}}}}
capabilities:
  c:
    effect: read
    agents: [a]
    roles: [r]
    resource: things
    args:
      properties:
        cents: {{type: number, minimum: 0, maximum: 1000, multipleOf: 0.01}}
        any: {{type: number}}
        n: {{type: integer}}
        small: {{type: integer, minimum: 0, maximum: 100}}
        maybe: {{type: [integer, "null"], minimum: 0, maximum: 100}}
        word: {{type: string}}
        unit: {{enum: [EUR, USD, GBP]}}
        list: {{type: array, maxItems: 50, items: {{type: integer, minimum: 0, maximum: 99}}}}
        long: {{type: array, items: {{type: string}}}}
      required: [cents, any, n, small, word, unit, list, long]
    rules: {}
)",
                     rules);
}

std::string allowing(const std::string& condition) {
  return with_rules(fmt::format("[{{id: r, allow: {}}}]", json::canonical(condition)));
}

void check_conditions(const std::vector<Change>& changes) {
  for (const Change& change : changes)
    check_both_ways(allowing(change.from), allowing(change.to), change);
}

std::string idle_rules_in(std::string_view rules) {
  const auto loaded = policy::load(with_rules(rules), "policy");
  json::Value list = policy::checklist(*loaded);
  analysis::check_for_idle_rules(*loaded, kAmpleTime, list);
  std::string found;
  for (const json::Value& check : list.at("capabilities").array()[0].at("checks").array()) {
    if (check.at("check") == json::Value("reachable")) found += check.at("detail").string() + "\n";
  }
  return found;
}

}  // namespace

TEST_CASE("rules, schemas, parties and modes are compared by what they decide") {
  check_changes("refund/policy.yaml",
                {{"Refund part or all", "Give back", "same", "same"},
                 {"deny: args.currency != facts.order.currency",
                  "deny: '!(facts.order.currency == args.currency)'", "same", "same"},
                 {R"("BE", "DE")", R"("BE", "DE", "NO")", "looser", "tighter"},
                 {"refunded > 200", "refunded > 199.99", "tighter", "looser"},
                 // An approval rule also lets through what no other rule matches.
                 {"refunded >= 50", "refunded >= 51", "looser", "looser"},
                 {"allow: args.amount < 50", "allow: args.amount < 49.99", "tighter", "looser"},
                 {"multipleOf: 0.01", "multipleOf: 0.05", "tighter", "looser"},
                 {"enum: [EUR]", "enum: [EUR, USD]", "looser", "tighter"},
                 {"maxLength: 500", "maxLength: 501", "looser", "tighter"},
                 {"{0,11}", "{0,12}", "looser", "tighter"},
                 {"agents: [support-agent]", "agents: [support-agent, other]", "looser", "tighter"},
                 {"roles: [support, supervisor]", "unattended: true", "looser", "tighter"},
                 {"mode: auto", "mode: propose", "tighter", "looser"},
                 {"mode: auto", "mode: observe", "looser", "tighter"},
                 {"mode: auto", "mode: read_only", "tighter", "looser"},
                 {"open_review:", "start_review:", "looser", "looser"}});
}

TEST_CASE("limits, budgets and histories are compared over all earlier requests") {
  check_changes(
      "policies/billing.yaml",
      {{"id: supervised", "id: renamed", "same", "same"},
       {"goodwill: 1000", "goodwill: 1000000", "looser", "tighter"},
       {"max: 50000, window: 24h", "max: 50000, window: 23h", "looser", "tighter"},
       {"max: 3, window: day", "max: 3, window: 24h", "tighter", "looser"},
       {"max: 3, window: day", "max: 3, window: day, zone: Asia/Tokyo", "looser", "looser"},
       {"per: [agent], max: 600", "per: [], max: 600", "same", "same"},
       {"per: [user], max: 3", "per: [tenant], max: 3", "tighter", "looser"},
       {"sum: args.amount, max: 50000", "sum: args.amount * 2, max: 50000", "tighter", "looser"},
       {"budget: goodwill, per: [user.id]", "per: [user.id]", "looser", "tighter"},
       {"sum: args.amount, max: 50000", "sum: args.amount * 2, max: 100000", "unknown", "unknown"},
       {"per: [resource], sum", "per: [args.invoice], sum", "unknown", "unknown"},
       {"per: [agent], max: 600", "per: [user], max: 600", "looser", "tighter"},
       {"within: 24h", "within: 1h", "looser", "tighter"},
       {"same: [resource]", "same: [resource, agent]", "looser", "tighter"},
       {"per: [item.sku], max: 1,", "per: [item.sku], max: 2,", "looser", "tighter"},
       {"window: forever, over: approval}", "window: forever}", "tighter", "looser"}});
}

TEST_CASE("approvers are compared by who can meet them") {
  check_changes("policies/billing.yaml",
                {{"count: 2", "count: 1", "looser", "tighter"},
                 {"roles: [finance]", "roles: [finance, sales]", "looser", "tighter"},
                 {"by: user", "by: {roles: [finance]}", "looser", "looser"}});
  // In the mode propose, a rule's approvers take the place of the usual ones.
  check_changes(
      "policies/configuration.yaml",
      {{"allow: true", "approval: true\n        by: {roles: [on-call]}", "looser", "looser"},
       {"allow: true", "approval: true", "same", "same"},
       {"closes: 17", "closes: 18", "looser", "tighter"}});
}

TEST_CASE("a setting that is widened is named") {
  check_changes(
      "policies/billing.yaml",
      {{"writ: required", "writ: optional", "looser", "tighter"},
       {"idempotent_for: 24h", "idempotent_for: 25h", "looser", "tighter"},
       {"overwrites: true", "overwrites: false", "tighter", "looser"},
       {"overwrites: true", "overwrites: true\n    repeat_window: 0s", "looser", "tighter"},
       {"volatile: [facts.age_hours]", "volatile: []", "tighter", "looser"},
       {"tenants: true", "tenants: false", "looser", "looser"}});
  check_changes("refund/policy.yaml",
                {{"same_when: [amount]", "same_when: [amount, reason]", "looser", "tighter"},
                 {"executor: payments", "executor: other", "looser", "looser"},
                 {"expires: 24h", "expires: 48h", "looser", "tighter"},
                 {"resource: reviews/", "resource: review/", "same", "same"}});
  // With its default, a flag that is left out makes the same write as one that is false.
  check_changes("policies/configuration.yaml", {{", default: false", "", "looser", "tighter"}});
  const std::string text = project_file("examples/policies/billing.yaml");
  const json::Value report = compared(text, edited(text, "writ: required", ""));
  CHECK(report.at("findings").array().at(0).at("settings") ==
        J(R"(["writ: required becomes optional"])"));
}

TEST_CASE("a new name for the same thing is not looser") {
  const std::string text = edited(
      edited(project_file("examples/policies/billing.yaml"), "    history:\n",
             "    history:\n      paid: {of: [payout], same: [user], within: 1h}\n"),
      "deny: history.bank_changes > 0", "deny: history.bank_changes > 0 || history.paid > 2");
  const auto renamed = [&](const std::string& from, const std::string& to) {
    std::string made = text;
    REQUIRE(RE2::GlobalReplace(&made, from, to) > 0);
    return made;
  };
  for (const Change& change : std::vector<Change>{
           {"bank_changes", "moves", "same", "same"},
           {R"(\b(bank_changes|paid)(:| >))", R"(x_\1\2)", "same", "same"},
           {"goodwill", "kindness", "same", "same"},
           {"money", "euros", "same", "same"},
           {"id: ([a-z-]+),", R"(id: x-\1,)", "same", "same"},
           {"invoices/", "bills/", "same", "same"},
           {"skus/", "products/", "same", "same"},
           {"accounts/", "customers/", "same", "same"},
           {"id: supervised, per: .resource.", "id: x, per: [args.invoice]", "unknown", "unknown"},
       }) {
    check_both_ways(text, renamed(change.from, change.to), change);
  }
  // Agents may now ask for the new name. Whatever shared a budget or a history with it is as
  // before.
  for (const std::string name : {"credit", "change_bank"}) {
    const json::Value report = compared(text, renamed(name + R"(([:\]]))", R"(other\1)"));
    for (const json::Value& finding : report.at("findings").array()) {
      CHECK_MESSAGE(
          finding.at("capability") == (finding.at("verdict") == "looser" ? "other" : name),
          finding);
    }
  }
  // Here a payout and a bank change no longer exclude each other.
  const std::string by_user = edited(text, "same: [resource]", "same: [user]");
  check_both_ways(by_user, edited(by_user, "accounts/", "banks/"),
                  {"accounts/", "banks/", "looser", "tighter"});
}

TEST_CASE("an argument with a default is compared as it is filled in") {
  const auto with_default = [](const std::string& value, const std::string& condition) {
    return edited(allowing(condition), "word: {",
                  "tip: {type: integer, default: " + value + "}\n        word: {");
  };
  check_both_ways(with_default("1", "args.tip < 5"),
                  with_default("1", "has(args.tip) && args.tip <= 4"),
                  {"no has()", "has()", "same", "same"});
  check_both_ways(with_default("9", "args.tip < 5"), with_default("1", "args.tip < 5"),
                  {"9", "1", "looser", "tighter"});
}

TEST_CASE("a writ's words may name any texts") {
  check_conditions(
      {{"writ.names(args.word)", "true", "looser", "tighter"},
       {"writ.names(args.word)", "args.word != '' && writ.names(args.word)", "same", "same"},
       {"writ.names('ord_1')", "writ.names('ord_1') || writ.names('ord_2')", "looser", "tighter"},
       {"writ.names(args.word)", "writ.names(args.unit)", "looser", "looser"},
       {"writ.names(args.word) && args.word == 'x'", "writ.names('x') && args.word == 'x'", "same",
        "same"}});
  const json::Value report =
      compared(allowing("args.small > 100"), allowing("writ.names('ord_2')"));
  CHECK(report.at("findings").array().at(0).at("example").at("writ") == J(R"({"words": "ord_2"})"));
  // Fewer bank changes share both the resource and the writ.
  check_changes("policies/billing.yaml",
                {{"same: [resource]", "same: [resource, writ]", "looser", "tighter"}});
}

TEST_CASE("numbers are exact, and an error denies") {
  check_conditions(
      {{"args.cents < 50", "args.cents <= 49.99", "same", "same"},
       {"args.any < 50", "args.any <= 49.99", "tighter", "looser"},
       {"args.cents + 0.1 + 0.2 <= 0.6", "args.cents <= 0.3", "same", "same"},
       {"args.small / 7 < 2", "args.small < 14", "same", "same"},
       {"args.n % 2 == 1", "args.n % 2 != 0", "looser", "tighter"},
       {"args.n + 1 > args.n", "true", "looser", "tighter"},
       {"10 / args.small >= 0", "true", "looser", "tighter"},
       {"10 / args.small >= 0 || args.small == 0", "true", "same", "same"},
       {"caps[args.unit] > 0", "args.unit != 'GBP'", "same", "same"},
       {"args.list[0] >= 0", "true", "looser", "tighter"},
       {"!has(args.maybe) || args.maybe < 5", "args.?maybe.orValue(0) < 5", "same", "same"},
       {"!has(args.maybe) || args.maybe < 5", "args.?maybe.orValue(9) < 5", "tighter", "looser"}});
}

TEST_CASE("lists and text are reasoned about, and what is not modelled is equal to itself") {
  check_conditions(
      {{"args.list.all(i, i < 10)", "!args.list.exists(j, j > 9)", "same", "same"},
       {"args.list.all(i, i < 10)", "args.list.all(i, i < 11)", "looser", "tighter"},
       {"args.list.map(i, i * 2).sum() < 100", "args.list.map(i, i * 2).sum() < 200", "looser",
        "tighter"},
       {"size(args.list.filter(i, i > 5)) < 2", "size(args.list.filter(i, i > 5)) < 3", "looser",
        "tighter"},
       {"'x' in user.roles", "user.roles.exists(r, r == 'x')", "same", "same"},
       {"args.word.endsWith('@x.co')", "args.word.endsWith('x.co')", "looser", "tighter"},
       {"args.unit.lowerAscii() == 'eur'", "args.unit == 'EUR'", "same", "same"},
       {"url(args.word).getHost() == 'x' && args.small < 5",
        "args.small <= 4 && url(args.word).getHost() == 'x'", "same", "same"}});
}

TEST_CASE("what is neither proved nor shown is unknown, and is named") {
  const auto finding = [](const std::string& from, const std::string& to) {
    const json::Value report = compared(allowing(from), allowing(to));
    CHECK(report.at("verdict") == json::Value("unknown"));
    CHECK_FALSE(report.at("ok").boolean());
    return json::canonical(report.at("findings"));
  };
  CHECK_CONTAINS(finding("args.word.matches('^a+$')", "args.word.matches('^aa*$')"),
                 "allow of the rule r, new: args.word.matches");
  // 9e1000 is denied by the first, and -9e1000 is allowed by the second.
  CHECK_CONTAINS(finding("args.any * 10 < 50", "args.any < 5"), "overflows a decimal");
  CHECK_CONTAINS(finding("args.long.all(a, args.long.all(b, a != 'x'))", "!('x' in args.long)"),
                 "runs out of steps");
}

TEST_CASE("with no time there is no proof, but what is unchanged needs none") {
  const std::string text = project_file("examples/refund/policy.yaml");
  const json::Value report = compared(text, edited(text, "max: 5000", "max: 4000"), Duration());
  CHECK(report.at("verdict") == json::Value("unknown"));
  CHECK_CONTAINS(json::canonical(report), "the time ran out");
  CHECK(compared(text, text + "# a comment\n", Duration()).at("verdict") == json::Value("same"));
}

TEST_CASE("a long list of agents can lose one or gain one") {
  std::string many = "agents: [a";
  for (int i = 0; i < 2000; ++i) many += fmt::format(", agent-{}", i);
  const std::string text = edited(allowing("true"), "agents: [a", many);
  check_both_ways(text, edited(text, " agent-77,", ""), {"2001", "2000", "tighter", "looser"});
}

TEST_CASE("a rule that can never decide is named, with the cause") {
  CHECK(idle_rules_in("[{id: a, deny: args.cents > 1000}, {id: b, allow: true}]") ==
        "the rule a can never decide: no request matches it\n");
  CHECK(idle_rules_in("[{id: a, deny: args.cents > 100}, {id: b, allow: args.cents > 200}]") ==
        "the rule b can never decide: all that it matches is denied\n");
  CHECK(idle_rules_in("[{id: a, approval: args.n > 1, by: user}, {id: b, allow: args.n > 2}]") ==
        "the rule b can never decide: all that it matches is denied or needs an approval\n");
  CHECK(idle_rules_in("[{id: a, deny: args.cents > 999.99}, {id: b, allow: true}]") ==
        "no rule was found that can never decide\n");
}

}  // namespace wg::testing
