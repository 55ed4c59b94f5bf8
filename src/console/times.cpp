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
  // An age ends in its unit, and a time has a colon. The gate reads second 60 as the next minute.
  const bool is_date = !text.empty() && text.back() >= '0' && text.back() <= '9' &&
                       text.find(':') == std::string::npos;
  return is_date ? text + " 23:59:60" : text;
}

}  // namespace writgate::console
