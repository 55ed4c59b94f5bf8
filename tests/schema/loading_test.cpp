#include "json/canonical.hpp"
#include "schemas.hpp"

namespace wg::schema {
namespace {

std::string load_error(std::string_view source) {
  return testing::error_of([&] { load(source); });
}

TEST_CASE("one run reports every problem, each at its keyword") {
  std::vector<Problem> problems;
  CHECK(!Schema::compile(J(R"({"properties": {
      "amount": {"type": "nubmer", "maximun": 5}, "when": {"format": "date-tmie"},
      "to": {"$ref": "#/$defs/Acount"}, "id": {"pattern": "(a"}},
    "required": ["amout"], "$defs": {"Account": {"maxLength": -1}}})"),
                         Mode::closed, problems));
  std::string all;
  for (const Problem& problem : problems) {
    all += problem.pointer() + (problem.in_name ? "! " : " ") + problem.message + "\n";
  }
  CHECK(problems.size() == 7);
  CHECK_CONTAINS(all, R"(#/properties/amount/type "nubmer" is not a type; did you mean "number"?)");
  CHECK_CONTAINS(
      all,
      R"(amount/maximun! "maximun" is not a supported schema keyword; did you mean "maximum"?)");
  CHECK_CONTAINS(all,
                 R"(when/format "date-tmie" is not a supported format; did you mean "date-time"?)");
  CHECK_CONTAINS(all, R"(to/$ref there is no schema at "#/$defs/Acount"; did you mean "Account"?)");
  CHECK_CONTAINS(all, "id/pattern the pattern cannot be used: missing )");
  CHECK_CONTAINS(
      all,
      R"(#/required/0 "amout" is required, and is not among the properties; did you mean "amount"?)");
  CHECK_CONTAINS(all, "#/$defs/Account/maxLength");
}

TEST_CASE("nothing that an author wrote is ignored") {
  CHECK_CONTAINS(load_error(R"({"type": "string", "maximum": 5})"), "applies only to a number");
  CHECK_CONTAINS(load_error(R"({"type": "string", "enum": ["FR", false]})"),
                 "#/enum/1: this value is a boolean");
  CHECK_CONTAINS(load_error(R"({"amount": {"type": "number"}})"), "belongs under \"properties\"");
  CHECK_CONTAINS(load_error(R"({"properties": {"a": "string"}})"), "a schema must be an object");
  CHECK_CONTAINS(load_error(R"({"type": ["string", null]})"), "in quotes");
  CHECK_CONTAINS(load_error(R"({"exclusiveMinimum": true})"), "or have \"minimum\" beside it");
  CHECK_CONTAINS(load_error(R"({"multipleOf": 0})"), "above 0");
  CHECK_CONTAINS(load_error(R"({"items": [{}]})"), "prefixItems");
  CHECK_CONTAINS(load_error(R"({"not": {"type": "null"}})"), "deny rule");
  CHECK_CONTAINS(load_error(R"({"format": "cuid"})"), "not a supported format");
  CHECK_CONTAINS(load_error(R"({"$ref": "other.json"})"), "inside this schema");
  CHECK_CONTAINS(load_error(R"({"$schema": "http://json-schema.org/draft-03/schema#"})"),
                 "2020-12");
}

TEST_CASE("a schema with no end is refused") {
  CHECK_CONTAINS(load_error(R"({"$ref": "#"})"), "circle");
  CHECK_CONTAINS(load_error(R"({"anyOf": [{"type": "null"}, {"$ref": "#"}]})"), "circle");

  std::string choices;
  for (int i = 0; i < 15; ++i) choices += R"({"anyOf": [{"minimum": 1}, {"maximum": 2}, {}]},)";
  CHECK_CONTAINS(load_error(R"({"allOf": [)" + choices + "{}]}"), "too large");
}

TEST_CASE("the shape has references followed and null folded in") {
  const Schema schema = load(R"({"properties": {
      "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}], "description": "How big."},
      "price": {"type": "number", "enum": [1, 2]}, "next": {"$ref": "#"},
      "count": {"allOf": [{"type": "integer", "minimum": 0}, {"exclusiveMinimum": 0}]}},
    "required": ["count"], "$defs": {"Size": {"enum": ["S", "L"], "description": "A size."}}})");
  const Shape& root = schema.root();
  CHECK((root.types == kObject && root.closed));
  const Shape& size = *root.property("size")->shape;
  CHECK((size.is(kString) && size.nullable() && size.alternatives.empty()));
  CHECK(size.values == J(R"(["S", "L", null])").array());
  CHECK(json::Value(size.annotations) == J(R"({"description": "How big."})"));
  CHECK(root.property("price")->shape->types == kNumber);
  CHECK(root.property("next")->shape->property("next")->shape == root.property("next")->shape);
  CHECK(root.property("count")->required);
  CHECK(root.property("count")->shape->minimum.value_or(Bound{}).exclusive);
}

TEST_CASE("the written schema says what was assumed") {
  CHECK(load(R"({"properties": {"a": {"$ref": "#/$defs/A", "title": "A"}}, "required": ["a"],
                 "$defs": {"A": {"properties": {"b": {"maximum": 5}}}}})")
            .to_json() ==
        J(R"({"type": "object", "additionalProperties": false, "required": ["a"], "properties": {
              "a": {"type": "object", "additionalProperties": false, "title": "A",
                    "properties": {"b": {"type": "number", "maximum": 5}}}}})"));
  CHECK(load("{}").to_json() ==
        J(R"({"type": "object", "properties": {}, "additionalProperties": false})"));
}

TEST_CASE("pydantic's output loads as it is") {
  const Schema schema = load(testing::project_file("tests/schema/payout.pydantic.json"));
  const auto with = [&](std::string_view name, std::string_view member) {
    json::Value payout = J(R"({"id": "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b", "amount": 12.5,
        "to": {"kind": "card", "last4": "4242"}, "lines": [{"sku": "a", "count": 1}]})");
    payout.object().set(name, J(member));
    return verdict(schema, json::canonical(payout));
  };
  CHECK(with("due", "null").empty());
  CHECK(with("shares", R"({"fast": 2})").empty());
  CHECK(with("due", R"("2027-02-30")") ==
        R"(args.due must have the format date, as in "2027-01-31")");
  CHECK(with("to", R"({"kind": "cash"})") == R"(args.to.kind must be one of "card", "bank")");
  CHECK(with("to", R"({"kind": "bank"})") == "args.to.iban is required");
  CHECK(with("tags", R"(["a", "b", "a"])") == "args.tags[2] must not repeat item 0");
  CHECK(with("place", R"([1, "2"])") == "args.place[1] must be a number");
  CHECK(with("shares", R"({"now": 1})") ==
        R"(args.shares.now has a name that must be one of "slow", "fast")");
  CHECK(with("lines", R"([{"sku": "a", "count": 1, "parts": [{"sku": "b", "count": 100}]}])") ==
        "args.lines[0].parts[0].count must be at most 99");
}

TEST_CASE("what MCP servers emit in older dialects loads") {
  const Schema schema =
      load(R"({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {
      "pair": {"type": "array", "items": [{"type": "string"}], "additionalItems": false},
      "same": {"$ref": "#/properties/pair/items/0"},
      "maybe": {"anyOf": [{"not": {}}, {"type": "string", "format": "starts_with", "pattern": "^a"}]},
      "small": {"type": "integer", "format": "uint8", "nullable": true}}})");
  CHECK(verdict(schema, R"({"pair": ["a"], "same": "b", "maybe": "ab", "small": null})").empty());
  CHECK(verdict(schema, R"({"pair": ["a", 1], "same": 1, "maybe": "b", "small": 256})") ==
        "args.maybe must match the pattern ^a; args.pair[1] is not allowed; "
        "args.same must be a string; args.small must be at most 255");
}

}  // namespace
}  // namespace wg::schema
