#include "base/zone.hpp"

#include <cstdlib>
#include <filesystem>

namespace wg {
namespace {

// cctz opens any path that it is given, and "localtime" differs between machines. Each part of an
// IANA name starts with a capital and has no dot, which rules out both.
bool is_iana_name(std::string_view name) {
  char before = '/';
  for (const char c : name) {
    const bool capital = c >= 'A' && c <= 'Z';
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
                       std::string_view("/_+-").find(c) != std::string_view::npos;
    if (!capital && (before == '/' || !plain)) return false;
    before = c;
  }
  return before != '/' && name.size() <= 64;
}

std::filesystem::path zone_folder() {
  const char* folder = std::getenv("TZDIR");
  return folder == nullptr || *folder == '\0' ? "/usr/share/zoneinfo" : folder;
}

}  // namespace

std::optional<cctz::time_zone> load_zone(std::string_view name) {
  if (name == "UTC") return cctz::utc_time_zone();
  // cctz remembers every name that it is asked for, so it is asked only for those that exist.
  std::error_code error;
  cctz::time_zone zone;
  if (is_iana_name(name) && std::filesystem::is_regular_file(zone_folder() / name, error) &&
      cctz::load_time_zone(std::string(name), &zone)) {
    return zone;
  }
  return std::nullopt;
}

std::vector<std::string> zone_names() {
  std::vector<std::string> names;
  const std::filesystem::path folder = zone_folder();
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
    std::string name = entry.path().lexically_relative(folder);
    if (entry.is_regular_file(error) && is_iana_name(name)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace wg
