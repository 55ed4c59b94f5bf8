#include "policy/succession.hpp"

#include "policy/samples.hpp"

namespace wg::policy {
namespace {

using Texts = std::vector<std::string>;

// Whether the first limit of `after` carries on with the counts of the first of `before`.
bool carries_on(const std::string& before, const std::string& after) {
  const auto first = [](const std::string& text) {
    const auto policy = load(text, "");
    const std::string& counter = policy->capabilities.begin()->second.limits.at(0).counter;
    return counter + policy->counters.at(counter).recipe;
  };
  return first(before) == first(after);
}

TEST_CASE("a counter has the name that format 1 gave it") {
  CHECK(load(pay_with("[agent]", "[user, agent]"), "")->find("pay")->limits.at(0).counter ==
        R"(["pay",["agent","user.id"],"args.amount"])");
}

TEST_CASE("a count lasts through a new id, window, max or spelling") {
  CHECK(carries_on(
      pay_with("[agent]", "[agent, user]"),
      pay_with("{id: day, per: [agent], sum: args.amount, max: 100, window: 24h}",
               "{id: week, per: [user.id, agent], sum: ( args.amount ), max: 1, window: week}")));
  CHECK(carries_on(
      pay_text(),
      pay_text() + "      - {id: more, per: [agent], sum: args.amount, max: 5, window: 1h}\n"));
  CHECK(carries_on(pay_text(), pay_with("accounts/", "acct/")));
  CHECK(carries_on(pay_text(), pay_with("mode: auto", "mode: observe\n    accept_risk: Live.")));
}

TEST_CASE("a count is made again when what it counts changes") {
  CHECK(!carries_on(pay_text(), pay_with("[agent]", "[user]")));
  CHECK(!carries_on(pay_text(), pay_with("  pay:", "  send:")));
  CHECK(!carries_on(pay_text(), pay_with("mode: auto", "mode: read_only")));
  const std::string named =
      edited(pay_with("sum: args.amount", "sum: args.amount * rate"),
             "capabilities:", "constants: {rate: 2, amount: 1}\ncapabilities:");
  CHECK(!carries_on(named, edited(named, "rate: 2", "rate: 3")));
  CHECK(carries_on(named, edited(named, "amount: 1", "amount: 2")));
  const std::string each = pay_with("[agent]", "[resource]");
  CHECK(!carries_on(each, edited(each, "accounts/", "acct/")));
  CHECK(!carries_on(each, edited(each, "version: 1", "version: 1\ntenants: true")));
}

TEST_CASE("a request that lacks what a new limit reads cannot be counted") {
  const auto policy = load(billing_text(), "");
  const Capability& credit = *policy->find("credit");
  const auto told = [&](std::size_t limit, const char* args, const char* facts,
                        std::string_view tenant = "acme") {
    return count_again(credit, credit.limits.at(limit).counter,
                       {testing::J(args), testing::J(facts), {}, "a", "", {}, tenant})
        .has_value();
  };
  CHECK(told(2, R"({"amount":1})", R"({"customer":"c"})"));
  CHECK(!told(2, R"({"amount":1})", "{}"));
  CHECK(!told(2, R"({"amount":1})", R"({"customer":7})"));
  CHECK(!told(2, R"({"amount":"1"})", R"({"customer":"c"})"));
  CHECK(!told(2, R"({"amount":1})", R"({"customer":"c"})", ""));
  CHECK(!told(0, R"({"amount":1})", "{}"));
  CHECK(told(3, R"({"amount":1})", "{}", ""));
}

TEST_CASE("a capability's digest and target recipe change only with what they cover") {
  const auto changed = [](const char* from, const char* to) {
    const auto before = load(billing_text(), "");
    const auto after = load(edited(billing_text(), from, to), "");
    const Capability& was = *before->find("credit");
    const Capability& is = *after->find("credit");
    return std::string(was.digest == is.digest ? "" : "digest") +
           (was.target_recipe == is.target_recipe ? "" : " target");
  };
  CHECK(changed("Issue a credit", "Make a credit").empty());
  CHECK(changed("> 8760}", ">  8760, message: Too old.}").empty());
  CHECK(changed("id: {type", "id: {description: An id., type").empty());
  CHECK(changed("max: 3,", "max: 4,").empty());
  CHECK(changed("goodwill: 1000", "goodwill: 2000") == "digest");
  CHECK(changed("maximum: 20000", "maximum: 30000") == "digest");
  CHECK(changed("count: 2", "count: 1") == "digest");
  CHECK(changed("    volatile: [facts.age_hours]\n", "") == "digest");
  CHECK(changed("invoices/", "bills/") == "digest target");
  CHECK(changed("    subject:", "    same_when: [amount]\n    subject:") == "digest target");
  CHECK(changed("tenants: true", "tenants: false") == "digest target");
}

TEST_CASE("a renamed capability has heirs, and an unrelated one is none") {
  const auto heirs = [](const std::string& text) {
    const auto before = load(pay_text(), "");
    const auto after = load(text, "");
    Texts names;
    for (const Capability* heir : heirs_of(*before, *before->find("pay"), *after))
      names.push_back(heir->name);
    return names;
  };
  const std::string renamed = edited(pay_with("  pay:", "  send:"), "accounts/", "acct/");
  const std::string other =
      "  close: {mode: read_only, agents: [bot], roles: [clerk], resource: x, rules: []}\n";
  CHECK(heirs(pay_text() + other) == Texts{"pay"});
  CHECK(heirs(renamed + other) == Texts{"send"});
  CHECK(heirs(renamed.substr(0, renamed.find("  send:")) + other).empty());
}

TEST_CASE("an approval binds the facts that both policies declare, but for volatile ones") {
  const std::string text = pay_with("    rules:", R"(    facts:
      properties:
        due: {type: string, format: date-time}
        age: {type: integer}
        lines: {type: array, items: {properties: {price: {type: number}, seen: {type: integer}}}}
        owed: {type: object, additionalProperties: {type: number}}
    volatile: [facts.age, "facts.lines[].seen"]
    rules:)");
  const std::string shown =
      R"({"due":"2027-01-01T00:00:00Z","age":1,"lines":[{"price":5,"seen":1}],"owed":{"ann":1}})";
  const auto changes = [&](const char* from, const char* to, const std::string& later) {
    return changed_facts(*load(text, "")->find("pay"), testing::J(shown),
                         *load(later, "")->find("pay"), testing::J(edited(shown, from, to)));
  };
  CHECK(changes("00:00:00Z", "01:00:00+01:00", text).empty());
  CHECK(changes(R"("age":1)", R"("age":2)", text).empty());
  CHECK(changes(R"("seen":1)", R"("seen":2)", text).empty());
  CHECK(changes("00:00:00Z", "01:00:00Z", text) == Texts{"facts.due"});
  CHECK(changes(R"("due":"2027-01-01T00:00:00Z",)", "", text) == Texts{"facts.due"});
  CHECK(changes(":5", ":6", text) == Texts{"facts.lines[0].price"});
  CHECK(changes("}]", "},{}]", text) == Texts{"facts.lines"});
  CHECK(changes("ann", "bo", text) == Texts{"facts.owed"});
  CHECK(changes(R"("age":1)", R"("age":2)", edited(text, "facts.age, ", "")) == Texts{"facts.age"});
  CHECK(changes(":5", ":6", edited(text, "facts.age, ", "facts.lines, ")) ==
        Texts{"facts.lines[0].price"});
  CHECK(changes("due", "when", edited(text, "due:", "when:")).empty());
  CHECK(volatile_facts(*load(text, "")->find("pay")) == Texts{"facts.age", "facts.lines.seen"});
}

}  // namespace
}  // namespace wg::policy
