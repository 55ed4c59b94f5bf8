#include "json/canonical.hpp"
#include "schemas.hpp"

namespace wg::schema {
namespace {

TEST_CASE("defaults are filled in at any depth, through references and choices") {
  const Schema schema = load(R"({"properties": {
      "purge": {"type": "boolean", "default": true},
      "memo": {"type": ["string", "null"], "default": "none"},
      "options": {"$ref": "#/$defs/Options", "default": {}},
      "lines": {"items": {"$ref": "#/$defs/Options"}},
      "map": {"additionalProperties": {"$ref": "#/$defs/Options"}},
      "to": {"oneOf": [
        {"properties": {"kind": {"const": "card"}, "fee": {"default": 2}}, "required": ["kind"]},
        {"properties": {"kind": {"const": "bank"}, "fee": {"default": 0}}, "required": ["kind"]}]}},
    "$defs": {"Options": {"properties": {"rush": {"type": "boolean", "default": false}}}}})");
  CHECK(schema.has_defaults());
  CHECK(schema.with_defaults(J("{}")) ==
        J(R"({"purge": true, "memo": "none", "options": {"rush": false}})"));
  CHECK(schema.with_defaults(J(R"({"purge": false, "memo": null, "lines": [{}, {"rush": true}],
                                   "map": {"a": {}}, "to": {"kind": "bank"}})")) ==
        J(R"({"purge": false, "memo": null, "options": {"rush": false},
              "lines": [{"rush": false}, {"rush": true}], "map": {"a": {"rush": false}},
              "to": {"kind": "bank", "fee": 0}})"));
  CHECK(!load(R"({"properties": {"a": {"type": "string"}}})").has_defaults());
}

TEST_CASE("a default does not turn a value into another form") {
  const Schema schema = load(R"({"properties": {"a": {}, "b": {"default": 1}},
                                 "oneOf": [{"required": ["a"]}, {"required": ["b"]}]})");
  CHECK(verdict(schema, R"({"a": 2})").empty());
  CHECK(schema.with_defaults(J(R"({"a": 2})")) == J(R"({"a": 2})"));
}

TEST_CASE("a value that its defaults would break does not pass") {
  const Schema schema =
      load(R"({"properties": {"a": {}, "b": {"default": 1}}, "maxProperties": 1})");
  CHECK_CONTAINS(verdict(schema, R"({"a": 2})"), "once defaults are filled in");
}

TEST_CASE("a default that cannot be used is an error, unless the schema is stored") {
  for (const char* source : {R"({"properties": {"n": {"maximum": 5, "default": 9}}})",
                             R"({"properties": {"n": {"$ref": "#", "default": {}}}})"}) {
    CHECK_CONTAINS(testing::error_of([&] { load(source); }), "#/properties/n/default: the default");
    const Schema stored =
        Schema::compile(J(source), Mode::closed, "the schema", {.origin = Origin::stored});
    CHECK(stored.with_defaults(J("{}")) == J("{}"));
  }
  CHECK(!load(R"({"properties": {"n": {"type": "string", "default": null}}})").has_defaults());
}

TEST_CASE("shared schemas are found by name, and a problem in one is placed there") {
  const json::Value shared = J(R"({
      "Money": {"properties": {"unit": {"$ref": "#/$defs/Unit"}, "tax": {"$ref": "#/schemas/Tax"}},
                "$defs": {"Unit": {"enum": ["EUR", "USD"], "default": "EUR"}}},
      "Tax": {"maximum": 1}, "Broken": {"type": "nubmer"}})");
  const auto with = [&](std::string_view name, std::vector<Problem>& problems) {
    const json::Value source = json::Object{{"$ref", "#/schemas/" + std::string(name)}};
    return Schema::compile(source, Mode::closed, problems, {.shared = &shared});
  };
  std::vector<Problem> problems;
  const Schema money = with("Money", problems).value();
  CHECK(money.with_defaults(J("{}")) == J(R"({"unit": "EUR"})"));
  CHECK(verdict(money, R"({"tax": 2})") == "args.tax must be at most 1");

  CHECK(!with("Broken", problems));
  CHECK(!with("Mony", problems));
  REQUIRE(problems.size() == 2);
  CHECK((problems[0].in_shared && problems[0].pointer() == "#/schemas/Broken/type"));
  CHECK(!problems[1].in_shared);
  CHECK_CONTAINS(problems[1].message, "did you mean \"Money\"?");
}

}  // namespace
}  // namespace wg::schema
