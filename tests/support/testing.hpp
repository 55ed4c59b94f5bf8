#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "json/value.hpp"

namespace wg {
std::ostream& operator<<(std::ostream& out, const Decimal& value);
namespace json {
std::ostream& operator<<(std::ostream& out, const Value& value);
}
}  // namespace wg

namespace wg::testing {

[[nodiscard]] bool has_vectors();
// The path of `name` under WRITGATE_VECTORS. Call it only in a VECTOR_TEST.
std::string vectors(std::string_view name);
std::string slurp(const std::string& path);
// A file of this project, by its path from the top.
std::string project_file(std::string_view path);

json::Value J(std::string_view text);

// The message of the wg::Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);
[[nodiscard]] bool contains(std::string_view text, std::string_view part);

// The seed of every random test: WRITGATE_SEED, or a fixed one.
std::uint64_t seed();

}  // namespace wg::testing

// A test on public vectors, skipped when WRITGATE_VECTORS is unset. Give VECTORS to its folder's
// writgate_suite, so that ctest reports the skip too.
#define VECTOR_TEST(name) \
  TEST_CASE((name)*doctest::test_suite("vectors") * doctest::skip(!::wg::testing::has_vectors()))

// Shows the text when it lacks the part.
#define CHECK_CONTAINS(text, part)                                            \
  do {                                                                        \
    const std::string checked_text(text);                                     \
    CHECK_MESSAGE(::wg::testing::contains(checked_text, part), checked_text); \
  } while (false)
