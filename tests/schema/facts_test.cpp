#include "schemas.hpp"

namespace wg::schema {
namespace {

// The facts that the rules would see, or else what is wrong with them.
json::Value taken_facts(std::string_view text) {
  const Schema schema =
      load(R"({"properties": {"debt": {"type": "number"}, "name": {"type": "string"},
                                 "owner": {"properties": {"vip": {"type": "boolean"}}}}})",
           Mode::pruning);
  std::vector<json::Repair> repairs;
  json::Value facts = json::parse_lenient(text, "facts", {}, &repairs);
  std::vector<Violation> found = schema.vanished(facts);
  if (found.empty()) found = schema.prune(facts, repairs);
  return found.empty() ? facts : describe(found, "facts");
}

TEST_CASE("facts that are wrapped or left out are an error") {
  CHECK_CONTAINS(taken_facts(R"({"facts": {"debt": 9}})").string(), "has \"facts\" instead");
  for (const char* text : {"{}", "null"})
    CHECK_CONTAINS(taken_facts(text).string(), "facts has none of its declared members");
  CHECK_CONTAINS(taken_facts(R"({"owner": {"data": {"vip": true}}})").string(),
                 "facts.owner has none");
  CHECK(load("{}", Mode::pruning).vanished(nullptr).empty());
}

TEST_CASE("null says that an optional fact is absent") {
  CHECK(taken_facts(R"({"debt": null})") == J("{}"));
  CHECK(taken_facts(R"({"owner": {"vip": null}})") == J(R"({"owner": {}})"));
}

TEST_CASE("a repair is an error only in a declared fact") {
  CHECK(taken_facts("{\"debt\": 1, \"a\": \"\\ud83d\", \"b\": NaN, \"\xff\": 1}") ==
        J(R"({"debt": 1})"));
  CHECK(taken_facts(R"({"debt": Infinity})") == "facts.debt is NaN or infinite");
  CHECK(taken_facts(R"({"debt": 1, "debt": 2})") == "facts.debt appears twice");
  CHECK_CONTAINS(taken_facts(R"({"name": "cut \ud83d"})").string(), "facts.name holds half");
}

}  // namespace
}  // namespace wg::schema
