#include <rapidcheck.h>

#include "base/bytes.hpp"
#include "store/compact.hpp"
#include "store/sample_records.hpp"
#include "support/testing.hpp"

namespace wg::store {
namespace {

constexpr std::array kSamples{sample::kDecision, sample::kDecisionEvidence, sample::kResult,
                              sample::kResultEvidence};

// Pieces of all that the compact form treats apart, cut anywhere.
std::string awkward_text(int depth = 0) {
  std::string text;
  for (int pieces = *rc::gen::inRange(0, 8); pieces > 0; --pieces) {
    const auto bytes = *rc::gen::arbitrary<std::string>();
    const std::string_view sample = *rc::gen::elementOf(kSamples);
    switch (*rc::gen::resize(100, rc::gen::inRange(0, depth < 2 ? 5 : 4))) {
      case 0:
        text += bytes;
        break;
      case 1:
        text += to_hex(bytes);
        break;
      case 2:
        text += to_base64url(bytes);
        break;
      case 3:
        text +=
            sample.substr(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, sample.size())),
                          *rc::gen::resize(100, rc::gen::inRange(0, 300)));
        break;
      default:
        text += "." + to_base64url("{\"a" + awkward_text(depth + 1));
    }
  }
  return text;
}

TEST_CASE("any bytes come back from their compact form") {
  CHECK(rc::check([] {
    const std::string text = awkward_text();
    RC_ASSERT(expand(compact(text)) == text);
  }));
  for (std::size_t size = 0; size <= sample::kResultEvidence.size(); ++size) {
    const std::string_view start = sample::kResultEvidence.substr(0, size);
    REQUIRE(expand(compact(start)) == start);
  }
}

TEST_CASE("records and evidence take under 60 percent of their size, and plain JSON is read too") {
  for (const std::string_view text : kSamples) {
    CHECK(expand(compact(text)) == text);
    CHECK(compact(text).size() < text.size() * 60 / 100);
    CHECK(expand(text) == text);
  }
}

TEST_CASE("the compact form of version 1 stays readable") {
  const std::string stored = *from_hex(
      "01"
      "8a"
      "90"
      "85"
      "0202abcd"
      "2e"
      "030304200c"
      "2e"
      "04028a8b"
      "0520270104202926443052"
      "0102c3a9");
  CHECK(expand(stored) == R"({"agent":"abcd.BCA.eyIifQ2027-01-04T20:29:26.443052Zé)");
}

TEST_CASE("a damaged compact form is an error or other text, never a crash") {
  CHECK_CONTAINS(testing::error_of([] { expand("\x02{}"); }), "damaged");
  CHECK_CONTAINS(testing::error_of([] { expand("\x01\x02\x7f"); }), "damaged");
  CHECK(rc::check([] {
    std::string stored = compact(*rc::gen::elementOf(kSamples));
    stored[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, stored.size()))] =
        *rc::gen::arbitrary<char>();
    const std::string error = testing::error_of([&] { expand(stored); });
    RC_ASSERT(error == "no error" || testing::contains(error, "damaged"));
  }));
}

}  // namespace
}  // namespace wg::store
