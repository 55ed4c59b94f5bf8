#include "json/canonical.hpp"
#include "schemas.hpp"

namespace wg::schema {
namespace {

// As a member, in a list and behind a choice.
bool same_value(const std::string& source, const std::string& a, const std::string& b) {
  const Schema schema = load(R"({"properties": {"x": {"$ref": "#/$defs/X"}, "deep": {"items":
      {"anyOf": [{"type": "integer"}, {"properties": {"x": {"$ref": "#/$defs/X"}}}]}}},
      "$defs": {"X": )" + source +
                             "}}");
  const auto typed = [&](const std::string& text) {
    const std::string whole = R"({"x": )" + text + R"(, "deep": [{"x": )" + text + "}]}";
    CHECK(verdict(schema, whole) == "");
    return json::canonical(schema.typed_form(J(whole)));
  };
  return typed(a) == typed(b);
}

constexpr const char* kDecimal =
    R"({"anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 500}, {"type": "string"}]})";

TEST_CASE("two spellings of one value have one typed form, and other values have others") {
  struct Case {
    std::string format, text, same, other;
  };
  const std::string id = "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5";
  for (const Case& one : std::vector<Case>{
           {"date-time", "2027-02-07T00:00:00Z", "2027-02-07t00:00:00.000+00:00",
            "2027-02-07T00:00:00.001Z"},
           {"date-time", "2027-01-01T01:30:10+02:00", "2026-12-31T23:30:10Z",
            "2027-01-01T01:30:10Z"},
           {"time", "09:30:00.50Z", "04:30:00.5-05:00", "09:30:00.05Z"},
           {"duration", "P1DT12H", "PT2160M", "P1MT12H"},
           {"uuid", id + "b", "3F2B8C1E-5A4D-4E6F-9B7A-0C1D2E3F4A5B", id + "c"},
           {"email", "ann@example.com", "ann@EXAMPLE.com", "bob@example.com"},
           {"ipv6", "2001:db8::1", "2001:DB8:0:0:0:0:0:1", "2001:db8::2"},
           {"uri", "https://example.com/", "HTTPS://Example.com:443", "https://example.com/A"},
           {"decimal", "4.5", "4.50", "45"}}) {
    INFO(one.text);
    const std::string source = R"({"format": ")" + one.format + "\"}";
    CHECK(same_value(source, json::canonical(one.text), json::canonical(one.same)));
    CHECK(!same_value(source, json::canonical(one.text), json::canonical(one.other)));
  }
  CHECK(same_value(kDecimal, "4.5", R"("4.50")"));
  CHECK(!same_value(kDecimal, "4.5", R"("4.51")"));
  CHECK(!same_value(R"({"type": "string"})", R"("4.5")", R"("4.50")"));
  CHECK(same_value(R"({"uniqueItems": true})", "[1, 2]", "[2, 1]"));
  CHECK(!same_value(R"({"type": "array"})", "[1, 2]", "[2, 1]"));
}

TEST_CASE("null, absent and the default are one value") {
  const std::string source = R"({"properties": {"memo": {"type": ["string", "null"]},
                                                "count": {"type": ["integer", "null"], "default": 1}}})";
  for (const char* text : {R"({"memo": null})", R"({"count": null})", R"({"count": 1.0})"})
    CHECK(same_value(source, "{}", text));
  for (const char* text : {R"({"memo": ""})", R"({"count": 0})"})
    CHECK(!same_value(source, "{}", text));
}

TEST_CASE("what does not fit keeps its spelling") {
  const Schema schema = load(R"({"properties": {"on": {"format": "date-time"}}})");
  for (const char* text : {R"({"on": "soon"})", R"({"on": [1]})", R"({"other": 1})", "7"})
    CHECK(schema.typed_form(J(text)) == J(text));
}

TEST_CASE("a number's bounds hold for its text too") {
  const Schema schema = load(kDecimal);
  CHECK(verdict(schema, R"("499.99")").empty());
  CHECK_CONTAINS(verdict(schema, R"("-9000")"), "must be above 0");
  CHECK_CONTAINS(verdict(schema, R"("9e3")"), "must be at most 500");
  for (const char* text : {" -9000", "9_000", "NaN", "Infinity", "٩٠٠٠", "+9000", "9000."})
    CHECK_MESSAGE(!schema.validate(text).empty(), text);
  CHECK(schema.to_json() == J(R"({"type": "number", "exclusiveMinimum": 0, "maximum": 500})"));

  const Schema limit = load(R"({"type": ["integer", "string"], "maximum": 5})");
  CHECK(verdict(limit, R"("unlimited")").empty());
  CHECK(verdict(limit, R"("6")") == "args must be at most 5");
}

}  // namespace
}  // namespace wg::schema
