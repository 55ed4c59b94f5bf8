#include "mutants.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "json/canonical.hpp"
#include "support/testing.hpp"

namespace wg::testing {
namespace {

using Words = std::vector<std::string>;

struct Site {
  json::Value* value;
  std::string key;  // its own, or that of the list that it is in
  std::string path;
};

void collect_sites(json::Value& value, const std::string& key, const std::string& path,
                   std::vector<Site>& sites) {
  static const std::set<std::string> kProse{"description", "message", "accept_risk",
                                            "id",          "policy",  "version"};
  if (kProse.contains(key) && !value.is_object()) return;
  sites.push_back({&value, key, path});
  for (std::size_t i = 0; value.is_array() && i < value.array().size(); ++i) {
    collect_sites(value.array()[i], key, fmt::format("{}/{}", path, i), sites);
  }
  if (!value.is_object()) return;
  for (const json::Member& member : value.object()) {
    collect_sites(*value.object().find(member.name), member.name, path + "/" + member.name, sites);
  }
}

Decimal nudged(const Decimal& number, Random& random) {
  const Decimal factor = J(pick(random, Words{"2", "0.5", "10", "1000", "0.1"})).number();
  const Decimal step = J(pick(random, Words{"1", "-1", "0.01", "-0.01"})).number();
  return (random() % 2 == 0 ? number.times(factor) : number.plus(step)).value_or(number);
}

std::string mutated_expression(const std::string& text, Random& random) {
  static const std::vector<Words> kAlike{{"<", "<=", ">", ">=", "==", "!="},
                                         {"&&", "||"},
                                         {"+", "-"},
                                         {"*", "/"},
                                         {"exists", "all", "exists_one"},
                                         {"true", "false"},
                                         {"endsWith", "startsWith", "contains"},
                                         {"least", "greatest"},
                                         {"floor", "ceil", "round"},
                                         {"getHours", "getDayOfWeek"}};
  static const RE2 kToken(R"(("[^"]*"|\d+(?:\.\d+)?|\w+|[<>=!]=|&&|\|\||.))");
  Words tokens;
  re2::StringPiece rest(text);
  for (std::string token; RE2::Consume(&rest, kToken, &token);) tokens.push_back(token);
  for (int tries = 0; tries < 12 && !tokens.empty(); ++tries) {
    std::string& token = tokens[random() % tokens.size()];
    const std::string was = token;
    if (const auto number = Decimal::parse(token)) token = nudged(*number, random).to_string();
    if (was[0] == '"') token.insert(1, "x");
    if (was == "!") token.clear();
    for (const Words& alike : kAlike) {
      if (std::count(alike.begin(), alike.end(), was) > 0) token = pick(random, alike);
    }
    if (token != was) return fmt::format("{}", fmt::join(tokens, ""));
  }
  return fmt::format(
      fmt::runtime(pick(random, Words{"!({})", "({}) * 2", "({}) + 1", "{} && true"})), text);
}

void mutate_text(const Site& site, Random& random) {
  static const std::map<std::string, Words> kChoices{
      {"mode", {"read_only", "propose", "auto", "observe"}},
      {"over", {"deny", "approval"}},
      {"writ", {"optional"}},
      {"zone", {"UTC", "Asia/Tokyo"}},
      {"type", {"integer", "number", "string"}},
      {"per", {"agent", "user", "resource", "tenant"}},
      {"same", {"agent", "user"}}};
  static const std::set<std::string> kExpressions{"allow", "deny", "approval", "sum", "max"};
  const std::string text = site.value->string();
  if (kChoices.contains(site.key)) {
    *site.value = pick(random, kChoices.at(site.key));
  } else if (kExpressions.contains(site.key)) {
    *site.value = mutated_expression(text, random);
  } else if (parse_duration(text) || site.key == "window") {
    *site.value = pick(random, Words{"1m", "1h", "12h", "24h", "48h", "40d", "day", "week", "month",
                                     "year", "forever"});
  } else if (site.key == "pattern") {
    std::string pattern = text;
    RE2::Replace(&pattern, R"(,\d+\})", pick(random, Words{",4}", ",200}"}));
    *site.value = pattern;
  } else {
    *site.value = "x" + text;
  }
}

void mutate_object(const Site& site, Random& random) {
  json::Object& object = site.value->object();
  static const Words kForCapabilities{R"({"repeat_window": "0s"})",  R"({"repeat_window": "1h"})",
                                      R"({"overwrites": true})",     R"({"writ": "required"})",
                                      R"({"idempotent_for": "1h"})", R"({"same_when": []})",
                                      R"({"lease": "1h"})"};
  static const Words kForLimits{R"({"over": "approval"})", R"({"budget": "goodwill"})",
                                R"({"by": {"roles": ["finance"]}})", R"({"by": "user"})"};
  static const Words kForSchemas{R"({"minimum": 5})",   R"({"maximum": 100})",
                                 R"({"maxLength": 7})", R"({"multipleOf": 5})",
                                 R"({"default": 3})",   R"({"minItems": 2})"};
  const Words* additions = object.find("rules") != nullptr  ? &kForCapabilities
                           : site.key == "limits"           ? &kForLimits
                           : object.find("type") != nullptr ? &kForSchemas
                                                            : nullptr;
  if (object.empty()) return;
  const json::Member member = object.begin()[random() % object.size()];
  if (site.key == "rules" && member.name != "id" && member.name != "message") {
    object.erase(member.name);
    object.set(pick(random, Words{"allow", "deny", "approval"}), member.value);
  } else if (additions != nullptr && random() % 2 == 0) {
    const json::Value added = J(pick(random, *additions));
    object.set(added.object().begin()->name, added.object().begin()->value);
  } else {
    object.erase(member.name);
  }
}

}  // namespace

std::string mutate(json::Value& content, Random& random) {
  std::vector<Site> sites;
  collect_sites(content, "", "", sites);
  const Site site = pick(random, sites);
  json::Value& value = *site.value;
  const json::Value was = value;
  if (value.is_number()) {
    value = nudged(value.number(), random);
  } else if (value.is_bool()) {
    value = !value.boolean();
  } else if (value.is_string()) {
    mutate_text(site, random);
  } else if (value.is_object()) {
    mutate_object(site, random);
  } else if (value.is_array() && !value.array().empty() && random() % 3 != 0) {
    value.array().erase(value.array().begin() + static_cast<int>(random() % value.array().size()));
  } else if (value.is_array()) {
    value.array().emplace_back(site.key == "per" ? "agent" : "extra");
  }
  if (value == was) return "";
  return fmt::format("{}: {:.200} becomes {:.200}", site.path, json::canonical(was),
                     json::canonical(value));
}

}  // namespace wg::testing
