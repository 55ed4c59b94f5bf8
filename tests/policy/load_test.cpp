#include <set>

#include "policy/keys.hpp"
#include "policy/program.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

std::string with_resource(const std::string& resource, const std::string& a, const std::string& b) {
  return edited(
      edited(pay_with("accounts/{account}", resource), "[account, amount]", "[a, b, amount]"),
      "account: {type: integer, minimum: 1}", fmt::format("a: {}\n        b: {}", a, b));
}

VECTOR_TEST("policies written as other teams write them load") {
  const auto loaded = [](const char* name) {
    return load(testing::slurp(testing::vectors(fmt::format("../{}", name))), name)
        ->capabilities.size();
  };
  CHECK(loaded("faults/inputs.yaml") == 4);
  CHECK(loaded("billing-policy.yaml") == 4);
}

TEST_CASE("an error shows its place, inside an expression too, and a suggestion") {
  const std::string error = load_error(pay_with("args.amount < 50", "args.amout < 50"));
  CHECK(error.starts_with("p.yaml:17:33: error: "));
  CHECK_CONTAINS(error,
                 "did you mean \"amount\"?\n"
                 "          - {id: small, allow: args.amout < 50}\n"
                 "                                    ^\n1 error");
  CHECK_CONTAINS(load_error(pay_with_rule("id: a\n        deny: >-\n          agent == 'é' &&\n"
                                          "          args.amout > 1")),
                 "p.yaml:20:16: ");
  CHECK_CONTAINS(load_error(pay_with_rule(R"({id: a, deny: "agent == \"é\" && args.amout > 1"})")),
                 "p.yaml:17:47: ");
}

TEST_CASE("one run finds every error, and each once") {
  std::string text = pay_with("agents:", "agnets:");
  text = edited(text, "mode: auto", "mode: atuo");
  text = edited(text, "minimum: 1", "minimun: 1");
  text = edited(text, "24h", "1 day");
  const std::string error = load_error(text);
  CHECK_CONTAINS(error,
                 "5:11: error: \"mode\" cannot be the text \"atuo\"; did you mean \"auto\"?");
  CHECK_CONTAINS(error, "7:5: error: a capability has no key \"agnets\"; did you mean \"agents\"?");
  CHECK_CONTAINS(error, "12:34: error: ");
  CHECK_CONTAINS(error, "write day for the calendar's day");
  CHECK_CONTAINS(error, "\n4 errors");
}

TEST_CASE("a mistake in a condition is found at load") {
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: args.region != 'eu'}")), "has(");
  CHECK(load_error(pay_with_rule("{id: a, deny: has(args.region) && args.region != 'eu'}")) ==
        "no error");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: args.amount}")), "bool");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: 1}")), "must be a condition");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: }")), "must be a condition");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: yes}")), "p.yaml:17:23: ");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a}")), "exactly one of");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, allow: true, deny: true}")), "exactly one of");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: day, deny: false}")), "another rule or limit");
  CHECK_CONTAINS(load_error(pay_with_rule("{id: a, deny: false, message: No, never.}")), "comma");
}

TEST_CASE("a wrong type or name is named") {
  CHECK_CONTAINS(load_error(pay_with("version: 1", "version: 1.10")), "whole number");
  CHECK_CONTAINS(load_error(pay_with("version: 1", "version: 1.10")), "not the number 1.10");
  CHECK_CONTAINS(load_error(pay_with("[bot]", "bot")), "put it in [brackets]");
  CHECK_CONTAINS(load_error(pay_with("[bot]", "[]")), "cannot be empty");
  CHECK_CONTAINS(load_error(pay_with("[bot]", "['*']")), "is not a name");
  CHECK_CONTAINS(load_error(pay_with("bank", "bank@2")), "is not a name");
  CHECK_CONTAINS(load_error(pay_with("reversible: true", "reversible: yes")), "true or false");
  CHECK_CONTAINS(load_error(pay_with("max: 100", "max: -1")), "cannot be negative");
  CHECK_CONTAINS(load_error(pay_with("24h", "0s")), "at least 1s");
  CHECK_CONTAINS(load_error(pay_with("    rules:", "    public: [amont]\n    rules:")),
                 "\"amount\"?");
  CHECK_CONTAINS(load_error(pay_with("    rules:", "    same_when: [x]\n    rules:")),
                 "no argument");
  CHECK_CONTAINS(load_error(pay_with("    rules:", "    subject: args\n    rules:")),
                 "p.yaml:16:14");
}

TEST_CASE("a mode has what it needs") {
  const std::string text = pay_text();
  CHECK_CONTAINS(load_error(text.substr(0, text.find("    limits:"))), "at least one limit");
  CHECK_CONTAINS(load_error(pay_with("reversible: true", "reversible: false")), "accept_risk");
  CHECK_CONTAINS(load_error(pay_with("reversible: true", "accept_risk: ' '")), "cannot be blank");
  CHECK_CONTAINS(load_error(pay_with("    mode: auto\n", "")), "every write needs an approval");
  CHECK_CONTAINS(load_error(pay_with("allow:", "approval:")), "asks for an approval");
  CHECK_CONTAINS(load_error(pay_with("24h", "24h, over: approval")), "asks for an approval");
  CHECK_CONTAINS(load_error(pay_with("mode: auto", "effect: read")), "only a write has");
}

TEST_CASE("a capability has roles or is unattended, and then has no user") {
  CHECK_CONTAINS(load_error(pay_with("    roles: [clerk]\n", "")), "unattended: true");
  CHECK_CONTAINS(load_error(pay_with("[clerk]", "[clerk]\n    unattended: true")), "has no roles");
  const std::string alone = pay_with("roles: [clerk]", "unattended: true");
  CHECK(load_error(alone) == "no error");
  CHECK_CONTAINS(load_error(edited(alone, "[agent]", "[user]")), "has no user");
  CHECK_CONTAINS(load_error(edited(alone, "args.amount < 50", "user.id == 'a'")), "has no user");
}

TEST_CASE("one thing has one resource name") {
  const auto error = [](const std::string& a) {
    return load_error(with_resource("x/{a}", a, "{}"));
  };
  CHECK_CONTAINS(error("{type: string}"), "needs a pattern or an enum");
  CHECK_CONTAINS(error("{type: number}"), "a string or an integer");
  CHECK_CONTAINS(error("{enum: [1, '1']}"), "a string or an integer");
  CHECK_CONTAINS(error("{type: [integer, 'null']}"), "never null");
  for (const char* loose : {"ord_[0-9]+", "^a", "^a|b$", R"(^a\$)", "^a$|b"}) {
    CHECK_CONTAINS(error(fmt::format("{{type: string, pattern: '{}'}}", loose)), "from ^ to $");
  }
  CHECK(error("{type: string, pattern: '^(a|b)$|^c$'}") == "no error");
  CHECK_CONTAINS(load_error(pay_with("{account}", "{region}")), "must be required");
  CHECK_CONTAINS(load_error(pay_with("{account}", "{acount}")), "did you mean \"account\"?");
  CHECK_CONTAINS(load_error(pay_with("{account}", "{account")), "no partner");
}

TEST_CASE("one resource name is one thing") {
  const std::string slug = "{type: string, pattern: '^[a-z-]{1,9}$'}";
  const std::string path = "{type: string, pattern: '^.+$'}";
  const std::string count = "{type: integer, minimum: 0}";
  CHECK_CONTAINS(load_error(with_resource("x/{a}{b}", count, count)), "could give one name");
  CHECK_CONTAINS(load_error(with_resource("x/{a}-{b}", slug, slug)), "could give one name");
  CHECK_CONTAINS(load_error(with_resource("x/{a}/{b}", path, path)), "could give one name");
  CHECK_CONTAINS(load_error(with_resource("x/{a}/{b}", "{enum: [p, p/q]}", path)), "one name");
  CHECK(load_error(with_resource("x/{a}/{b}", slug, path)) == "no error");
  CHECK(load_error(with_resource("x/{a}/{b}", path, slug)) == "no error");
  CHECK(load_error(with_resource("x/{a}-{b}", slug, count)) == "no error");
}

TEST_CASE("constants stand in schemas and messages as well as expressions") {
  std::string text =
      pay_with("capabilities:", "constants: {top: 50, areas: [FR, NO]}\ncapabilities:");
  text = edited(text, "{type: number}", "{type: number, maximum: top}");
  text = edited(text, "{type: string}", "{enum: areas}");
  text = edited(text, "< 50}", "< top, message: 'Under {top} in {areas} {x}.'}");
  text = edited(text, "max: 100", "max: top * 2");
  const auto policy = load(text, "p.yaml");
  const Capability& pay = *policy->find("pay");
  const json::Value args = testing::J(R"({"account":1,"amount":49,"region":"NO"})");
  CHECK(check_args(pay, args).empty());
  CHECK(check_args(pay, testing::J(R"({"account":1,"amount":51,"region":"SE"})")).size() == 2);
  const Assessment assessment = assess(pay, {args, {}, std::nullopt, "bot", "accounts/1", {}});
  CHECK(assessment.matches.at(0)->reason.message == "Under 50 in FR, NO {x}.");
  CHECK(assessment.demands.at(0).max == Decimal(100));
  CHECK_CONTAINS(load_error(edited(text, "maximum: top", "maximum: tpo")), "did you mean \"top\"?");
  CHECK_CONTAINS(load_error(edited(text, "{areas}", "{area}")), "did you mean \"areas\"?");
  CHECK_CONTAINS(load_error(edited(text, "{top:", "{now: 1, top:")), "a variable's name");
}

TEST_CASE("every reason of a capability fits in a log record") {
  const auto with_rules = [](int count, const std::string& rest) {
    std::string rules = "    rules:\n";
    for (int i = 0; i < count; ++i) rules += fmt::format("      - {{id: r{}, {}}}\n", i, rest);
    return pay_with("    rules:\n", rules);
  };
  CHECK(load_error(with_rules(199, "deny: true")) == "no error");
  CHECK_CONTAINS(load_error(with_rules(200, "deny: true")), "more than 200 items");
  CHECK_CONTAINS(load_error(with_rules(30, "deny: true, message: '" + std::string(900, '"') + "'")),
                 "bytes of a log record");
}

TEST_CASE("a mistake in a key that spans requests or capabilities has its place and a mend") {
  const std::vector<std::array<const char*, 3>> mistakes{
      {"window: month", "window: 1 month", "write month for the calendar's month"},
      {"window: month", "window: 1w", "write week for"},
      {"window: month", "window: mnoth", R"(did you mean "month"?)"},
      {"window: month", "window: 30d", R"("zone" needs a "window" of day)"},
      {"zone: Europe/Paris", "zone: Europe/Pariss", R"(did you mean "Europe/Paris"?)"},
      {"zone: Europe/Paris", "zone: ../../etc/localtime", "unknown time zone"},
      {"per: [user.id]", "per: [user.id, agent]", "by position"},
      {"of: [change_bank]", "of: [change_bnk]", R"(did you mean "change_bank"?)"},
      {"of: [change_bank]", "of: [credit]", "never the same resource"},
      {"same: [resource]", "same: [resorce]", R"(did you mean "resource"?)"},
      {", within: 24h", "", R"(needs "within")"},
      {"history.bank_changes", "history.bank_change", R"(did you mean "bank_changes"?)"},
      {"per: [user.id], sum: args.amount", "per: [user.id], sum: history.bank_changes",
       "cannot read history"},
      {"facts.age_hours > 8760", "history.x > 0", R"(with the key "history")"},
      {"[facts.age_hours]", "[facts.age_hour]", R"(did you mean "age_hours"?)"},
      {"[facts.age_hours]", "[args.amount]", "only a fact can be volatile"},
      {"by: user", "by: usr", R"(did you mean "user"?)"},
      {"by: user", "by: {count: 2}", R"(needs "roles")"},
      {"approval: true, by", "deny: true, by", "names who approves"},
      {"approval: true, by: user", "approval: true", "asks for an approval"},
      {"{user.id}", "{user}", "write {user.id}"},
      {"{items[].sku}", "{items[].skus}", R"(did you mean "sku"?)"},
      {"{items[].sku}", "{items[].price}", "a string or an integer"},
      {"{items[].sku}", "{items}", "write {items[]}"},
      {"maxItems: 200", "maxItems: 2000", "at most 1000"},
      {"per: [item.sku]", "per: [resource + item.sku]", "has many resources"},
      {"each: args.items, per: [item.sku]", "each: facts.prices", "must give a list"},
      {"each: args.items, ", "", R"(with the key "each")"},
      {"  goodwill: 1000", "  goodwill: 1000\n  item: 1", "give the constant"},
      {"  goodwill: 1000", "  goodwill: 1000\n  tenant: 1", "a variable's name"},
      {"writ: required", "writ: true", "the choices are optional, required"},
      {"mode: auto\n    reversible", "mode: observe\n    reversible", "accept_risk"},
      {"schemas/id\"", "schemas/ids\"", "ids"},
      {"integer, minimum: 1}", "integer, minimun: 1}", "p.yaml:8:23: "},
      {"schemas:\n", "schemas:\n  spare: {typ: string}\n", "p.yaml:8:11: "},
  };
  for (const auto& [from, to, mend] : mistakes) {
    const std::string error = load_error(edited(billing_text(), from, to));
    CHECK_CONTAINS(error, mend);
    CHECK_MESSAGE(error.ends_with("\n1 error"), error);
  }
}

TEST_CASE("names that came later are a policy's own until it uses their keys") {
  std::string text =
      pay_with("capabilities:", "constants: {tenant: 1, history: 2, item: 3}\ncapabilities:");
  text = edited(edited(text, "< 50", "== tenant + history"), "sum: args.amount",
                "sum: args.amount * item");
  text = edited(edited(text, "{account}", "{user.id}"), "account: {", "user.id: {");
  const auto policy = load(edited(text, "[account,", "[user.id,"), "", Origin::stored);
  const Capability& pay = *policy->find("pay");
  const json::Value args = testing::J(R"({"user.id":7,"amount":3})");
  const Assessment assessment = assess(pay, {args, {}, std::nullopt, "bot", "accounts/7", {}});
  CHECK(assessment.matches.size() == 1);
  CHECK(assessment.demands.at(0).amount == Decimal(9));
  CHECK(target_of(pay, args, User{"ann"}).value_or(Target()).claim == "accounts/7");
}

TEST_CASE("a body that may be null loads as an object") {
  const auto policy =
      load(pay_with("    args:\n", "    args:\n      type: object\n      nullable: true\n"), "");
  CHECK(check_args(*policy->find("pay"), testing::J(R"({"account":1,"amount":1})")).empty());
  CHECK(!check_args(*policy->find("pay"), nullptr).empty());
}

TEST_CASE("one user or resource gets a share of the waiting room") {
  const auto caps = [](const std::string& more) {
    const Approvers approvers = load(pay_text() + "    approval: {roles: [boss]" + more + "}\n", "")
                                    ->find("pay")
                                    ->approvers;
    return fmt::format("{} {} {}", approvers.max_waiting, approvers.max_waiting_per_user,
                       approvers.max_waiting_per_resource);
  };
  CHECK(caps("") == "1000 200 100");
  CHECK(caps(", max_waiting: 60") == "60 12 10");
  CHECK(caps(", max_waiting: 3") == "3 3 3");
  CHECK(caps(", max_waiting_per_user: 4, max_waiting_per_resource: 2") == "1000 4 2");
}

TEST_CASE("the published schema has the loader's words") {
  const json::Value published = testing::J(testing::project_file("docs/policy.schema.json"));
  const auto same_keys = [](const json::Value& schema, const Words& keys) {
    std::set<std::string_view> names;
    for (const json::Member& member : schema.at("properties").object()) names.insert(member.name);
    return names == std::set<std::string_view>(keys.begin(), keys.end());
  };
  const json::Value& parts = published.at("$defs");
  CHECK(same_keys(published, keys::kPolicy));
  CHECK(same_keys(parts.at("capability"), keys::kCapability));
  CHECK(same_keys(parts.at("rule"), keys::kRule));
  CHECK(same_keys(parts.at("limit"), keys::kLimit));
  CHECK(same_keys(parts.at("approval"), keys::kApproval));
  CHECK(same_keys(parts.at("history"), keys::kHistory));
  CHECK(same_keys(parts.at("by"), keys::kBy));
  const auto choices = [&](const char* part, const char* key) {
    Words words;
    for (const json::Value& word : parts.at(part).at("properties").at(key).at("enum").array()) {
      words.emplace_back(word.string());
    }
    return words;
  };
  CHECK(choices("capability", "mode") == keys::kModes);
  CHECK(choices("capability", "effect") == keys::kEffects);
  CHECK(choices("limit", "over") == keys::kOver);
}

}  // namespace
}  // namespace wg::policy
