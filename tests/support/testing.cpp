#include "support/testing.hpp"

#include <cstdlib>

#include "base/file.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg {

std::ostream& operator<<(std::ostream& out, const Decimal& value) {
  return out << value.to_string();
}

std::ostream& json::operator<<(std::ostream& out, const Value& value) {
  return out << canonical(value);
}

namespace testing {
namespace {

// RapidCheck takes its seed from the environment alone.
const int rapidcheck_seeded = setenv("RC_PARAMS", fmt::format("seed={}", seed()).c_str(), 0);

}  // namespace

bool has_vectors() {
  const char* folder = std::getenv("WRITGATE_VECTORS");
  return folder != nullptr && *folder != '\0';
}

std::string vectors(std::string_view name) {
  if (!has_vectors()) fail(Fault::internal, "WRITGATE_VECTORS is not set; use VECTOR_TEST");
  return fmt::format("{}/{}", std::getenv("WRITGATE_VECTORS"), name);
}

std::string slurp(const std::string& path) { return read_file(path, std::size_t{1} << 30); }

std::string project_file(std::string_view path) {
  return slurp(fmt::format("{}/{}", WRITGATE_SOURCE_DIR, path));
}

json::Value J(std::string_view text) { return json::parse(text, "the test's JSON"); }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::uint64_t seed() {
  const char* chosen = std::getenv("WRITGATE_SEED");
  return chosen != nullptr ? std::stoull(chosen) : 8785;
}

}  // namespace testing
}  // namespace wg
