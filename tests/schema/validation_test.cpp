#include <rapidcheck.h>

#include "json/canonical.hpp"
#include "schema/format.hpp"
#include "schema/pattern.hpp"
#include "schemas.hpp"

namespace wg::schema {
namespace {

json::Value pruned(std::string_view source, std::string_view text) {
  json::Value value = J(text);
  CHECK(describe(load(source, Mode::pruning).prune(value), "facts").empty());
  return value;
}

TEST_CASE("violations say what to correct and quote no value") {
  const Schema schema = load(R"({"properties": {
      "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
      "reason": {"type": "string", "maxLength": 3}}, "required": ["amount"]})");
  CHECK(verdict(schema, R"({"amount": 19.99, "reason": "ééé"})").empty());
  CHECK(verdict(schema, R"({"amount": 19.999, "reason": "secret"})") ==
        "args.amount must be a multiple of 0.01; args.reason must have at most 3 characters");
  CHECK(verdict(schema, R"({"amount": "42"})") == "args.amount must be a number");
  CHECK(
      verdict(schema, R"({"amout": 1})") ==
      R"(args must not have the member "amout"; did you mean "amount"?; args.amount is required)");
  CHECK(verdict(schema, R"({"amount": 1, "\u001b[2J": 1})") ==
        R"(args must not have the member "\u001b[2J")");
  CHECK(load(R"({"items": {"type": "string"}})").validate(json::Array(1000)).size() ==
        kMaxViolations);
}

TEST_CASE("a keyword implies its type, so no other type slips past it") {
  for (const Mode mode : {Mode::closed, Mode::pruning}) {
    const Schema schema =
        load(R"({"properties": {"a": {"properties": {}}, "b": {"maximum": 5}}})", mode);
    CHECK(verdict(schema, "[]") == "args must be an object");
    CHECK(verdict(schema, R"({"a": "x", "b": "9"})") ==
          "args.a must be an object; args.b must be a number");
    CHECK(verdict(load("{}", mode), "1") == "args must be an object");
  }
}

TEST_CASE("an object is closed over all that declares its members") {
  const Schema merged = load(R"({"allOf": [{"properties": {"o": {"properties": {"a": {}}}}},
                                           {"properties": {"o": {"properties": {"b": {}}}}}]})");
  CHECK(verdict(merged, R"({"o": {"a": 1, "b": 2}})").empty());
  CHECK(verdict(merged, R"({"o": {"cc": 1}})") == R"(args.o must not have the member "cc")");

  const Schema either = load(
      R"({"properties": {"a": {}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]})");
  CHECK(verdict(either, R"({"b": 1})").empty());
  CHECK(verdict(either, "{}") ==
        "args must fit one of its forms: either its a is required, or its b is required");
  CHECK_CONTAINS(verdict(either, R"({"a": 1, "b": 1})"), "fits several");
  CHECK_CONTAINS(verdict(either, R"({"a": 1, "c": 1})"), "must not have the member");

  CHECK_CONTAINS(verdict(load(R"({"type": "object"})"), R"({"a": 1})"), "must not have");
  CHECK(verdict(load(R"({"additionalProperties": {"type": "integer"}})"), R"({"a b": 1.5})") ==
        R"(args["a b"] must be an integer)");
}

TEST_CASE("pruning drops what is undeclared, at every level") {
  CHECK(
      pruned(R"({"properties": {"list": {"items": {"properties": {"a": {}}}},
                   "map": {"additionalProperties": {"type": "object"}}}, "additionalProperties": false})",
             R"({"list": [{"a": {"kept": 1}, "b": 2}], "map": {"k": {"x": 1}}, "card": "4242"})") ==
      J(R"({"list": [{"a": {"kept": 1}}], "map": {"k": {}}})"));
}

TEST_CASE("pruning keeps what any fitting form declares") {
  CHECK(pruned(R"({"anyOf": [{"properties": {"id": {}}}, {"properties": {"fraud": {}}},
                             {"properties": {"x": {"type": "string"}}}]})",
               R"({"id": 1, "fraud": true, "x": 1})") == J(R"({"id": 1, "fraud": true})"));
}

TEST_CASE("a recursive choice costs no more than the value's size") {
  const Schema schema = load(R"({"anyOf": [{"type": "null"},
      {"properties": {"left": {"$ref": "#"}, "op": {"const": "+"}}},
      {"properties": {"left": {"$ref": "#"}, "op": {"const": "-"}}}]})");
  for (const std::string_view leaf : {"null", "1"}) {
    std::string text(leaf);
    for (int i = 0; i < 60; ++i) text = R"({"op": "-", "left": )" + text + "}";
    const std::string said = verdict(schema, text);
    CHECK_MESSAGE((leaf == "null" ? said.empty() : said.ends_with("must be an object or null")),
                  said);
  }
}

TEST_CASE("running out of steps is a violation") {
  json::Array values;
  for (int i = 0; i < 8000; ++i) values.emplace_back(i);
  const json::Value source = json::Object{{"items", json::Object{{"enum", values}}}};
  const Schema schema = Schema::compile(source, Mode::closed, "the schema");
  CHECK(schema.validate(json::Array(5000, 0)).empty());
  CHECK_CONTAINS(describe(schema.validate(json::Array(20000, 0)), "args"), "too large");
}

TEST_CASE("patterns mean what they mean in ECMA-262") {
  const auto matches = [](const char* source, std::string_view text) {
    return Pattern(source).matches(text);
  };
  CHECK(!matches("^ord_1$", "ord_1\n"));
  CHECK(!matches(R"(^\d$)", "৪"));
  CHECK(!matches("^a.b$", "a\rb"));
  CHECK(matches("^a[.]b$", "a.b"));
  for (const std::string_view space : {"\v", "\u00a0", "\u2003", "\ufeff"}) {
    CHECK(matches(R"(^\s$)", space));
    CHECK(!matches(R"(^[\Sx]$)", space));
  }
  CHECK(matches(R"(^\u00e9\u{1F600}\ud83d\ude00\cJ[^]$)", "é😀😀\n\n"));
  CHECK(matches(R"(^(?<word>[\w-]+)\/\p{Script=Greek}$)", "a-b/λ"));

  for (const char* lookahead :
       {R"(^(?!\.)(?!.*\.\.)(?=.*\d)[a-z.\d]+$)", R"((?!^\.)(?!.*\.\.)^(?=.*\d)[a-z.\d]+$)"}) {
    CHECK(matches(lookahead, "a.b1"));
    for (const char* text : {".a1", "a..1", "a.b", "A1"}) CHECK(!matches(lookahead, text));
  }

  for (const char* source : {"a(?=b)", "(?!a)b", "^(?!a)b|c", "^(?=a)?b", R"((a)\1)", "(?m)^a$",
                             "a{,5}", "[a", "a)", "\\"}) {
    CHECK_MESSAGE(testing::error_of([&] { matches(source, ""); }) != "no error", source);
  }
}

TEST_CASE("a count past RE2's own limit holds exactly") {
  CHECK(rc::check([] {
    const auto near = [](int number) { return std::max(0, number + *rc::gen::inRange(-1, 2)); };
    const int least = near(*rc::gen::element(0, 7, 1000, 1500, 2000));
    const int most = least + near(*rc::gen::element(1, 1000, 1023));
    const int size = near(*rc::gen::element(least, most, 1000));
    const std::string atom = *rc::gen::element<std::string>("[a-c]", "(b|cd)", R"(\w)", ".");
    const auto fits = [&](const std::string& count) {
      return Pattern("^x" + atom + count + "y$").matches("x" + std::string(size, 'b') + "y");
    };
    RC_ASSERT(fits(fmt::format("{{{},{}}}", least, most)) == (size >= least && size <= most));
    RC_ASSERT(fits(fmt::format("{{{},}}?", least)) == (size >= least));
    RC_ASSERT(fits(fmt::format("{{{}}}", most)) == (size == most));
  }));
  CHECK_CONTAINS(testing::error_of([] { Pattern(R"(\p{L}{1,1500})"); }), "maxLength");
  CHECK_CONTAINS(testing::error_of([] { Pattern("a{1001}"); }), "at most 1000");
  CHECK(Pattern(R"(^\x{2003}$)").matches("\u2003"));
  for (const char* source :
       {".{1,10001}", ".{3000,2000}", "(a{2}){1,1001}", ".{2000}+",
        "((((((((.{9000}){9000}){9000}){9000}){9000}){9000}){9000}){9000}){9000}"}) {
    CHECK_MESSAGE(testing::error_of([&] { Pattern{source}; }) != "no error", source);
  }
}

TEST_CASE("classes of ASCII characters load under the names that API descriptions use") {
  const Pattern pattern(R"(^[\-\p{Alnum}]+\p{XDigit}{2}\P{ASCII}\p{Print}$)");
  CHECK(pattern.matches("a-1fFé "));
  for (const char* text : {"é1fFé ", "a-1fGé ", "a-1fFe ", "a-1fFé\t"})
    CHECK(!pattern.matches(text));
  CHECK_CONTAINS(testing::error_of([] { Pattern(R"([\p{Print}&&[^|:/]]+)"); }), "&&");
  // Halves of a surrogate pair that do not belong together stand for no character.
  const Pattern halves(R"(^[a\uD800\uDBFF-\uDC00\uDFFF]+$)");
  CHECK(halves.matches("aa"));
  CHECK(!halves.matches("a😀"));
}

TEST_CASE("each format accepts its own example") {
  for (const Format& format : string_formats())
    CHECK_MESSAGE(format.accepts(format.example), std::string(format.name));
  const Schema time = load(R"({"format": "time"})");
  CHECK(verdict(time, R"("15:59:60-08:00")").empty());
  CHECK(!verdict(time, R"("09:30:00")").empty());
}

}  // namespace
}  // namespace wg::schema
