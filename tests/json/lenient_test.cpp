#include "json/lenient.hpp"

#include <random>

#include "base/text.hpp"
#include "json/canonical.hpp"
#include "support/testing.hpp"

namespace wg::json {
namespace {

TEST_CASE("lenient parsing repairs what a host's library may write, and says where") {
  std::vector<Repair> repairs;
  const Value value = parse_lenient(
      "{\"a\": [\"\\ud83d\\ude00\", \"cut \\ud83d\"], \"b\": \"\xff\", \"c\": -Infinity, "
      "\"d\": 1, \"d\": 2, \"e\": [[\"]\"]]}",
      "the result", {.max_depth = 2}, &repairs);
  CHECK(value == testing::J(R"({"a": ["😀", "cut \ufffd"], "b": "\ufffd", "c": "-Infinity",
                                "d": 2, "e": ["[\"]\"]"]})"));
  REQUIRE(repairs.size() == 5);
  CHECK(repairs[0].path == std::vector<std::string>{"a", "1"});
  CHECK_CONTAINS(testing::error_of([] { parse_lenient("{\"a\": }", "the result"); }), "the result");
}

TEST_CASE("any bytes in a string give a value that the strict parser reads back") {
  std::mt19937 random(13);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::vector<std::string> pieces{"\\ud83d", "\\ude00", "\xed\xa0\xbd", "\xf0\x9f", "\x80",
                                        "é",       "\\n",     "\x01",         "\\u0000",  "a"};
  for (int round = 0; round < 2000; ++round) {
    std::string text = "[\"";
    for (auto count = random() % 6; count > 0; --count) text += pieces[random() % pieces.size()];
    const Value value = parse_lenient(text + "\"]", "the result");
    CHECK(parse(canonical(value), "the copy") == value);
  }
}

}  // namespace
}  // namespace wg::json
