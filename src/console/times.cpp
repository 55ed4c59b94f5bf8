#include "times.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <map>

namespace writgate::console {
namespace {

constexpr std::size_t kWholeSeconds = 19;  // the length of a time without its fraction

}  // namespace

std::string present_time() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.000000Z", fmt::gmtime(std::time(nullptr)));
}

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

std::string spelled_wait(std::string_view seconds) {
  const double exact = std::strtod(std::string(seconds).c_str(), nullptr);
  const auto whole = static_cast<std::uint64_t>(std::ceil(std::max(exact, 0.0)));
  if (whole < 120) return fmt::format("{} s", whole);
  const bool is_long = whole >= 7200;
  const std::uint64_t parts = is_long ? (whole + 59) / 60 : whole;
  std::string words = fmt::format("{} {}", parts / 60, is_long ? "h" : "min");
  if (parts % 60 != 0) words += fmt::format(" {} {}", parts % 60, is_long ? "min" : "s");
  return words;
}

std::string spelled_window(std::string_view window) {
  if (window.empty() || window == "forever") return "";
  const std::size_t digits = std::min(window.find_first_not_of("0123456789"), window.size());
  if (digits == 0) return fmt::format("per {}", window);
  if (window == "1d") return "over 24 hours";
  static const std::map<std::string_view, std::string_view> kUnits{
      {"s", "second"}, {"m", "minute"}, {"h", "hour"}, {"d", "day"}};
  const auto unit = kUnits.find(window.substr(digits));
  if (unit == kUnits.end()) return fmt::format("over {}", window);
  const std::string_view count = window.substr(0, digits);
  return fmt::format("over {} {}{}", count, unit->second, count == "1" ? "" : "s");
}

std::string end_of_date(const std::string& text) {
  // An age ends in its unit, and a time has a colon. The gate reads second 60 as the next minute.
  const bool is_date = !text.empty() && text.back() >= '0' && text.back() <= '9' &&
                       text.find(':') == std::string::npos;
  return is_date ? text + " 23:59:60" : text;
}

}  // namespace writgate::console
