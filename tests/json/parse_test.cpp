#include "json/parse.hpp"

#include "json/canonical.hpp"
#include "json/fields.hpp"
#include "support/testing.hpp"

namespace wg::json {
namespace {

using namespace std::string_view_literals;
using testing::error_of;

std::string strict_error(std::string_view text) {
  return error_of([&] { parse(text, "input", {.max_depth = 32, .portable_numbers = true}); });
}

TEST_CASE("what RapidJSON lets through is refused") {
  CHECK_CONTAINS(strict_error("{\"a\":1}\0junk"sv), "bytes follow the value");
  CHECK_CONTAINS(strict_error(R"({"a":1,"b":2,"a":3})"), R"(the member "a" appears twice)");
  CHECK_CONTAINS(strict_error(R"({"a":1,"\u0061":3})"), "appears twice");
  CHECK_CONTAINS(strict_error(R"("\udc00")"), "surrogate");
  CHECK_CONTAINS(strict_error(R"({"\udc00":1})"), "surrogate");
  CHECK_CONTAINS(strict_error("\xbf{}"), "line 1, column 1");
  CHECK_CONTAINS(strict_error("\xef\xbb\xbf{}"), "line 1, column 1");
}

TEST_CASE("malformed text is refused") {
  for (const std::string_view text :
       {""sv, "{"sv, "[1,]"sv, "01"sv, "1."sv, "+1"sv, "NaN"sv, "1 2"sv, "'a'"sv, "\"\xff\""sv,
        "\"\xc0\xaf\""sv, "\"\xed\xa0\x80\""sv, "\"\xf0"sv, R"("\ud800")"sv, "\"a\nb\""sv,
        "\"a\0b\""sv, "1e999"sv, "1e-99999999999999"sv}) {
    CHECK_CONTAINS(strict_error(text), "input is not valid JSON");
  }
}

TEST_CASE("an error names its line and column") {
  CHECK_CONTAINS(strict_error("{\n  \"é\": tru }"), "line 2, column 11");
}

TEST_CASE("a signed number must keep its value in canonical form") {
  CHECK(strict_error("9007199254740992") == "no error");
  CHECK(strict_error("[9007199254740993, -9223372036854775807, 18446744073709551615]") ==
        "no error");
  CHECK_CONTAINS(strict_error("18446744073709551617"), "would change");
  CHECK_CONTAINS(strict_error("-9223372036854775809"), "send it as a string");
  CHECK_CONTAINS(strict_error("0.10000000000000001"), "would change");
  CHECK_CONTAINS(strict_error("1e-400"), "would change");
  CHECK(strict_error("[42.50, 4.2e1, -0, 5e-324, 1.7976931348623157e308]") == "no error");
}

TEST_CASE("an unsigned number keeps all its digits") {
  CHECK(canonical(parse("[9007199254740993, 0.10000000000000001]", "facts")) ==
        "[9007199254740993,0.10000000000000001]");
}

TEST_CASE("a number past a double's range is read however it is spelled") {
  CHECK(canonical(parse("[1000e308, 1e311, 0e999, -1E+999, 1" + std::string(311, '0') + "]",
                        "facts")) == "[1e+311,1e+311,0,-1e+999,1e+311]");
  CHECK_CONTAINS(error_of([] { parse("1e1001", "facts"); }), "out of range");
  for (const char* text : {"-", "-a", ".5", "1.e1", "1e", "1e+", "1e+-1", "-01"}) {
    CHECK_CONTAINS(strict_error(text), "input is not valid JSON");
  }
}

TEST_CASE("nesting is refused at its limit, however deep it goes") {
  CHECK(strict_error(std::string(32, '[') + std::string(32, ']')) == "no error");
  CHECK_CONTAINS(strict_error(std::string(33, '[') + std::string(33, ']')), "32 levels");
  CHECK_CONTAINS(strict_error(std::string(1000000, '[')), "32 levels");
}

TEST_CASE("fields name what is unknown, missing or mistyped") {
  const Value value = testing::J(R"({"agnet": "a", "count": 1.5})");
  CHECK(error_of([&] {
          Fields(value, "options", {"agent", "count"});
        }) == R"(options: "agnet" is not a known member; did you mean "agent"?)");
  const Fields fields(value, "options", {"agnet", "count", "name"});
  CHECK(error_of([&] { (void)fields.string("name"); }) == R"(options: "name" is missing)");
  CHECK_CONTAINS(error_of([&] { (void)fields.integer("count"); }), "whole number");
  CHECK_CONTAINS(error_of([&] { (void)fields.flag("agnet"); }), "a boolean, not a string");
}

}  // namespace
}  // namespace wg::json
