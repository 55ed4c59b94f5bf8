#include "times.hpp"

#include <fmt/chrono.h>

namespace writgate::console {
namespace {

constexpr std::size_t kWholeSeconds = 19;  // the length of a time without its fraction

}  // namespace

std::time_t seconds_of(std::string_view time) {
  std::tm parts{};
  strptime(std::string(time).c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  return timegm(&parts);
}

std::string shifted(std::string_view time, std::time_t seconds) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}{}", fmt::gmtime(seconds_of(time) + seconds),
                     time.substr(kWholeSeconds));
}

std::string spelled_time(std::string_view time) {
  if (time.size() < kWholeSeconds) return "";
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(seconds_of(time)));
}

std::string end_of_date(const std::string& text) {
  const auto date = [](std::time_t time) { return fmt::format("{:%Y-%m-%d}", fmt::gmtime(time)); };
  const std::time_t start = seconds_of(text + "T00:00:00");
  return date(start) == text ? date(start + std::time_t{24} * 3600) : text;
}

}  // namespace writgate::console
