#include "base/text.hpp"

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/time.hpp"
#include "support/testing.hpp"

namespace wg {
namespace {

using namespace std::chrono_literals;

TEST_CASE("inert text cannot move a cursor, reorder or hide") {
  CHECK(inert("é\x1b[2J\n\u200f\xff\U000e0041") == R"(é\u001b[2J\u000a\u200f\xff\udb40\udc41)");
  CHECK(quote("a\"bcdef", 3) == R"("a\"b...")");
}

TEST_CASE("a near miss gets a suggestion, and a far one does not") {
  CHECK(suggestion("amout", {"currency", "amount"}) == R"(; did you mean "amount"?)");
  CHECK(suggestion("colour", {"currency", "amount"}).empty());
}

TEST_CASE("base64url has one spelling") {
  CHECK(*from_base64url("YQ") == "a");
  for (const char* text : {"YR", "YQ==", "Y Q", "Y", "+/+/", "\xff\xff\xff\xff", "YQ\n"}) {
    CHECK_MESSAGE(!from_base64url(text), text);
  }
}

TEST_CASE("times and durations read back") {
  CHECK(format_time(*parse_time("2027-01-02T03:04:05.25+01:00")) == "2027-01-02T02:04:05.250000Z");
  CHECK_FALSE(parse_time("2027-02-30T00:00:00Z"));
  CHECK((*parse_duration("1h30m") == 90min));
  CHECK(format_duration(36h) == "1d12h");
  for (const char* text : {"", "5", "m", "-1s", "1.5h", "1y", "4000000000d"}) {
    CHECK_MESSAGE(!parse_duration(text), text);
  }
}

TEST_CASE("same_text sees a difference in any byte, at any length") {
  for (std::size_t size = 0; size <= 20; ++size) {
    const std::string text(size, 'a');
    CHECK(same_text(text, std::string(size, 'a')));
    CHECK_FALSE(same_text(text, text + 'a'));
    for (std::size_t place = 0; place < size; ++place) {
      CHECK_FALSE(same_text(text, std::string(text).replace(place, 1, "b")));
    }
  }
}

TEST_CASE("creating a file never overwrites one") {
  const TemporaryFolder folder;
  create_file(folder / "a", "first");
  CHECK_CONTAINS(testing::error_of([&] { create_file(folder / "a", "second"); }), "File exists");
  CHECK(read_file(folder / "a", 5) == "first");
  CHECK_CONTAINS(testing::error_of([&] { read_file(folder / "a", 4); }), "limit of 4 bytes");
}

}  // namespace
}  // namespace wg
