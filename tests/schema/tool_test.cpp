#include "base/error.hpp"
#include "tool_rules.hpp"

namespace wg::schema {
namespace {

constexpr const char* kRefundArgs = R"({"properties": {
    "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
    "id": {"type": "integer"}, "code": {"type": "string"}, "rush": {"type": "boolean", "default": true},
    "note": {"type": ["string", "null"]}, "labels": {"additionalProperties": {"type": "integer"}},
    "lines": {"items": {"properties": {"count": {"type": "integer"}, "memo": {"type": "string"}}}}},
  "required": ["amount"]})";

constexpr const char* kPayeeArgs = R"({"oneOf": [
    {"properties": {"kind": {"const": "card"}, "fee": {"maximum": 5}, "$last4": {"type": "string"}},
     "required": ["kind", "$last4"]},
    {"properties": {"kind": {"const": "bank"}, "iban": {"type": "string"}}, "required": ["kind", "iban"]}]})";

std::string from_model(const char* source, std::string_view sent, ToolForm form = ToolForm::plain) {
  const Schema schema = load(source);
  if (form == ToolForm::strict) {
    const Schema shown = Schema::compile(tool_parameters(schema, form), Mode::standard, "the tool");
    CHECK(verdict(shown, sent) == "");
  }
  return json::canonical(arguments_from_model(schema, J(sent), form));
}

TEST_CASE("what models really send is converted by the schema") {
  CHECK(
      from_model(kRefundArgs, R"({"amount": "4.50", "id": "18446744073709551615", "code": "007",
      "rush": "false", "note": null, "labels": null,
      "lines": "[{\"count\": \"2\", \"memo\": null}]"})") ==
      R"({"amount":4.5,"code":"007","id":18446744073709551615,"lines":[{"count":2}],"note":null,"rush":false})");
  CHECK(from_model(kRefundArgs, R"("{\"amount\": \"1\"}")") == R"({"amount":1})");
  CHECK(from_model(R"({"properties": {"a": {"type": "string", "format": "decimal"}}})",
                   R"({"a": 4.5})") == R"({"a":"4.5"})");
}

TEST_CASE("what has no one reading is left for the gate to refuse") {
  for (const char* sent :
       {R"({"amount":"1,000"})", R"({"amount":"$4"})", R"({"amount":""})", R"({"amount":"NaN"})",
        R"({"amount":"0.10000000000000001"})", R"({"amount":null})", R"({"amount":true})",
        R"({"amount":1,"id":"007"})", R"({"amount":1,"rush":"no"})", R"({"amount":1,"code":7})",
        R"({"amount":1,"ntoe":null})", R"({"amount":1,"labels":"{\"a\":1,\"a\":2}"})"}) {
    CHECK(from_model(kRefundArgs, sent) == sent);
    CHECK(!verdict(load(kRefundArgs), sent).empty());
  }
}

TEST_CASE("in the strict form null leaves a member out, and the rest comes as JSON text") {
  const std::string rest = R"("amount": 1, "id": null, "code": null, "rush": null, "lines": null)";
  CHECK(from_model(kRefundArgs, "{" + rest + R"(, "note": null, "labels": null})",
                   ToolForm::strict) == R"({"amount":1})");
  CHECK(from_model(kRefundArgs, "{" + rest + R"(, "note": {"json_text": "null"},
                                                "labels": {"json_text": "{\"a\": 1}"}})",
                   ToolForm::strict) == R"({"amount":1,"labels":{"a":1},"note":null})");
  CHECK(from_model(R"({"additionalProperties": true})", R"({"json_text": "{\"a\": null}"})",
                   ToolForm::strict) == R"({"a":null})");
}

TEST_CASE("a choice at the root becomes one object") {
  CHECK(tool_parameters(load(kPayeeArgs)) == J(R"({"type": "object", "additionalProperties": false,
      "description": "Give the arguments of one of these forms. Form 1: _last4, fee (optional), kind = \"card\". Form 2: iban, kind = \"bank\".",
      "properties": {"_last4": {"type": "string"}, "fee": {"type": "number", "maximum": 5},
                     "iban": {"type": "string"}, "kind": {"type": "string", "enum": ["card", "bank"]}},
      "required": ["kind"]})"));
  CHECK(from_model(kPayeeArgs, R"({"kind": "card", "_last4": "4242", "fee": null, "iban": null})",
                   ToolForm::strict) == R"({"$last4":"4242","kind":"card"})");
  CHECK(verdict(load(kPayeeArgs),
                from_model(kPayeeArgs, R"({"kind": "card", "_last4": "4242", "fee": "9"})")) ==
        "args.fee must be at most 5");
}

TEST_CASE("what a provider has no keyword for is said in words") {
  CHECK(
      tool_parameters(load(kRefundArgs)).at("properties").at("amount") ==
      J(R"({"type": "number", "minimum": 0, "description": "Must be above 0. Must be a multiple of 0.01."})"));
}

TEST_CASE("large, deep and recursive schemas stay within the providers' limits") {
  std::string wide;
  std::string values;
  std::string doubling;
  for (int i = 0; i < 5100; ++i) wide += fmt::format(R"("m{}": {{"type": "string"}},)", i);
  for (int i = 0; i < 1200; ++i) values += fmt::format(R"("e{0}": {{"const": "v{0}"}},)", i);
  for (int i = 0; i < 30; ++i) {
    doubling += fmt::format(
        R"("d{0}": {{"properties": {{"a": {{"$ref": "#/$defs/d{1}"}}, "b": {{"$ref": "#/$defs/d{1}"}}}}}},)",
        i, i + 1);
  }
  for (const std::string& source :
       {R"({"properties": {)" + wide + R"("z": {}}})",
        R"({"properties": {)" + values + R"("z": {}}})",
        R"({"$ref": "#/$defs/d0", "$defs": {)" + doubling + R"("d30": {}}})",
        testing::project_file("tests/schema/payout.pydantic.json")}) {
    const Schema schema = load(source);
    for (const ToolForm form : {ToolForm::plain, ToolForm::strict}) {
      ToolRules::check(tool_parameters(schema, form), form);
    }
  }
}

TEST_CASE("names are made portable, and stay apart") {
  CHECK(tool_name("refund-order_2") == "refund-order_2");
  CHECK(tool_name("a.b") == "a_b_2e7336");
  CHECK(tool_name("2fa:reset") == "tool_2fa_reset_6f504d");
  CHECK(tool_name(std::string(65, 'a')).size() == 64);

  const char* const source = R"({"properties": {"a:b": {}, "a.b": {}, "a_b": {}, "2é": {}}})";
  CHECK(tool_parameters(load(source)).at("properties") ==
        J(R"({"a_b": {}, "a_b_2": {}, "a_b_3": {}, "_2_": {}})"));
  CHECK(from_model(source, R"({"a_b": 1, "a_b_2": 2, "a_b_3": 3})") ==
        R"({"a.b":2,"a:b":3,"a_b":1})");
}

}  // namespace
}  // namespace wg::schema
