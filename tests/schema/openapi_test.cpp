#include "schema/variants.hpp"
#include "schemas.hpp"

namespace wg::schema {
namespace {

TEST_CASE("an OpenAPI schema loads with its notes, and its bounds hold") {
  const Schema schema =
      load(R"({"$id": "https://example.com/pet", "x-internal": true, "xml": {"name": "pet"},
      "properties": {
        "name": {"type": "string", "example": "Rex", "externalDocs": {"url": "https://example.com"}},
        "weight": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false},
        "state": {"type": "string", "enum": ["new", null], "additionalProperties": false},
        "sold": {"type": "boolean", "default": "false"},
        "tag": {"$ref": "#/components/schemas/Tag"}},
      "components": {"schemas": {"Tag": {"type": "string", "contentEncoding": "base64"}}}})");
  CHECK(verdict(schema, R"({"weight": 9, "tag": "dGV4dA=="})").empty());
  CHECK(verdict(schema, R"({"weight": 0})") == "args.weight must be above 0");
  CHECK(verdict(schema, R"({"state": null})") == R"(args.state must be "new")");
  CHECK_CONTAINS(verdict(schema, R"({"tag": "?"})"), "format base64");
  CHECK(schema.with_defaults(J("{}")) == J(R"({"sold": false})"));
  CHECK(schema.to_json().at("properties").at("name") ==
        J(R"({"type": "string", "examples": ["Rex"]})"));

  const json::Value shared =
      J(R"({"Pet": {"items": {"$ref": "#/components/schemas/Age"}}, "Age": {"maximum": 30}})");
  const Schema pets = Schema::compile(J(R"({"$ref": "#/components/schemas/Pet"})"), Mode::closed,
                                      "the schema", {.shared = &shared});
  CHECK(verdict(pets, "[31]") == "args[0] must be at most 30");
}

TEST_CASE("a mistake among the notes is still an error") {
  for (const auto& [source, message] : std::vector<std::pair<const char*, const char*>>{
           {R"({"x-a": 1, "maximun": 5})", "did you mean \"maximum\"?"},
           {R"({"exmaple": 1})", "did you mean \"example\"?"},
           {R"({"type": "string", "format": "emial"})", "did you mean \"email\"?"},
           {R"({"type": "integer", "format": "int23"})", "did you mean \"int32\"?"},
           {R"({"type": "string", "format": "order-id"})", "add a \"pattern\""},
           {R"({"type": "integer", "format": "email"})", "applies only to a string"},
           {R"({"items": {"$id": "inner", "items": {"$ref": "#"}}})", "below an inner \"$id\""}}) {
    CHECK_CONTAINS(testing::error_of([text = source] { load(text); }), message);
  }
}

TEST_CASE("a generator's habit that has one meaning is read that way") {
  const Schema tags = load(R"({"type": "array", "items": {"type": "string", "maxLength": 1},
                               "enum": ["a", "b", "cc"]})");
  CHECK(verdict(tags, R"(["b", "a"])").empty());
  for (const char* value : {R"(["c"])", R"(["cc"])", R"("a")"}) {
    CHECK_MESSAGE(!verdict(tags, value).empty(), value);
  }
  const Schema level = load(R"({"type": "integer", "enum": ["1", "-2"]})");
  CHECK(verdict(level, "-2").empty());
  CHECK(!verdict(level, "2").empty());
  CHECK(!verdict(level, R"("1")").empty());
}

TEST_CASE("what may be a slip, or has two meanings, does not load") {
  for (const char* source : {
           R"({"type": "string", "enum": ["SE", false]})",
           R"({"type": "string", "enum": ["007", 8]})",
           R"({"type": "integer", "enum": ["010"]})",
           R"({"type": "integer", "enum": ["one"]})",
           R"({"type": "array", "enum": ["a"]})",
           R"({"type": "array", "items": {"type": "integer"}, "enum": ["a"]})",
           R"({"type": "array", "items": {"type": "string"}, "enum": ["SE", false]})",
           R"({"type": "array", "items": {"type": "number"}, "maximum": 100})",
           R"({"type": "array", "items": {"type": "string"}, "maxLength": 3})",
           R"({"type": "array", "items": {"properties": {"id": {}}}, "required": ["id"]})",
           R"({"properties": {"order": {"type": "string"}}, "required": ["order", "amount"]})",
           R"({"type": "string", "format": "customer_id"})",
           R"({"type": "string", "format": "top-level-domain"})",
       }) {
    CHECK_MESSAGE(testing::error_of([&] { load(source); }) != "no error", source);
  }
}

TEST_CASE("common formats are checked, under their other names too") {
  struct Case {
    std::string format, good, bad;
  };
  for (const Case& one : std::vector<Case>{{"URL", "https://example.com", "example.com"},
                                           {"dateTime", "2027-01-31T09:30:00Z", "2027-01-31"},
                                           {"datetime", "2027-01-31T09:30:00Z", "2027-01-31T09:30"},
                                           {"host-name", "example.com", "example.com/a"},
                                           {"unixtime", "1800000000", "2027-01-31"},
                                           {"integer", "12", "1.5"},
                                           {"uuid7", "018f8c1e-5a4d-7e6f-9b7a-0c1d2e3f4a5b",
                                            "018f8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b"},
                                           {"int64", "-9223372036854775808", "9223372036854775808"},
                                           {"uint32", "7", "007"},
                                           {"iso-datetime", "2027-01-31T09:30:00Z", "2027-01-31"},
                                           {"non-empty-string", "a", ""},
                                           {"double", "4.50", "4,50"},
                                           {"byte", "YQ==", "YQ"},
                                           {"base64url", "YQ==", "Y+=="},
                                           {"cidr", "10.0.0.0/8", "10.0.0.0/33"},
                                           {"iri-reference", "/café", "a b"},
                                           {"json-string", "[1]", "[1"},
                                           {"e164", "+33123456789", "0123456789"}}) {
    INFO(one.format);
    const Schema schema = load(R"({"type": "string", "format": ")" + one.format + "\"}");
    CHECK(schema.validate(one.good).empty());
    CHECK(!schema.validate(one.bad).empty());
  }
  for (const char* source : {R"({"type": "integer", "format": "unix-time"})",
                             R"({"type": "number", "format": "decimal"})",
                             R"({"type": "integer", "format": "seconds"})"}) {
    CHECK(verdict(load(source), "12").empty());
  }
  for (const char* source :
       {R"({"type": "number", "format": "integer"})", R"({"type": "number", "format": "long"})"}) {
    CHECK(verdict(load(source), "12").empty());
    CHECK(verdict(load(source), "1.5") == "args must be an integer");
  }
  for (const char* source :
       {R"({"type": "string", "format": "x-order"})", R"({"format": "order-id", "pattern": "^o"})",
        R"({"format": "html"})"}) {
    CHECK(verdict(load(source), R"("o")").empty());
    CHECK(!verdict(load(source), "1").empty());
  }
}

TEST_CASE("a map may give its names by one pattern") {
  const Schema schema = load(R"({"patternProperties": {"^a": {"type": "integer"}}})");
  CHECK(verdict(schema, R"({"ab": 1})").empty());
  CHECK(verdict(schema, R"({"ab": "1", "b": 1})") ==
        "args.ab must be an integer; args.b has a name that must match the pattern ^a");
  CHECK_CONTAINS(testing::error_of([] { load(R"({"patternProperties": {"^a": {}, "^b": {}}})"); }),
                 "unless it has one pattern");
}

TEST_CASE("the forms of a choice show their discriminators") {
  const Schema schema = load(R"({"oneOf": [
      {"properties": {"kind": {"const": "card"}, "last4": {"type": "string"}}},
      {"anyOf": [{"properties": {"kind": {"enum": ["sepa", "ach"]}}}, {"type": "null"}, {"type": "string"}]}]})");
  const auto forms = forms_of(schema.root());
  REQUIRE(forms.size() == 4);
  CHECK(json::Value(tags_of(*forms[0])) == J(R"({"kind": ["card"]})"));
  CHECK(json::Value(tags_of(*forms[1])) == J(R"({"kind": ["sepa", "ach"]})"));
}

}  // namespace
}  // namespace wg::schema
