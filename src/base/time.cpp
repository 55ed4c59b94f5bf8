#include "base/time.hpp"

#include <cctz/time_zone.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace wg {
namespace {

struct DurationUnit {
  std::string_view name;
  Duration length;
};

constexpr std::array<DurationUnit, 5> kDurationUnits{{{"d", std::chrono::hours(24)},
                                                      {"h", std::chrono::hours(1)},
                                                      {"m", std::chrono::minutes(1)},
                                                      {"s", std::chrono::seconds(1)},
                                                      {"ms", std::chrono::milliseconds(1)}}};
constexpr Duration kLongestDuration = std::chrono::hours(24 * 36525);

}  // namespace

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z"), int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> parse_time(std::string_view text) {
  Time time;
  if (!cctz::parse("%E4Y-%m-%dT%H:%M:%E*S%Ez", std::string(text), cctz::utc_time_zone(), &time)) {
    return std::nullopt;
  }
  return time;
}

std::optional<Duration> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  Duration total{};
  while (!text.empty()) {
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    text.remove_prefix(end - text.begin());
    const std::string_view name = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(name.size());
    const auto* unit = std::find_if(kDurationUnits.begin(), kDurationUnits.end(),
                                    [&](const DurationUnit& known) { return known.name == name; });
    if (error != std::errc() || unit == kDurationUnits.end() ||
        count > (kLongestDuration - total) / unit->length) {
      return std::nullopt;
    }
    total += count * unit->length;
  }
  return total;
}

std::optional<Time> time_before(Time now, std::string_view length) {
  namespace chrono = std::chrono;
  if (length.empty()) return std::nullopt;
  const auto take = [&](std::string_view unit) {
    std::uint16_t count = 0;
    const auto [end, error] = std::from_chars(length.begin(), length.end(), count);
    const std::string_view rest = length.substr(end - length.begin());
    if (error != std::errc() || !rest.starts_with(unit)) return 0;
    length = rest.substr(unit.size());
    return int{count};
  };
  const int years = take("y");
  const chrono::months months(years * 12 + take("mo"));
  const auto rest = length.empty() ? Duration() : parse_duration(length);
  if (!rest || months > chrono::years(100)) return std::nullopt;
  const auto today = chrono::floor<chrono::days>(now);
  chrono::year_month_day date = chrono::year_month_day(today) - months;
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return chrono::sys_days(date) + (now - today) - *rest;
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const DurationUnit& unit : kDurationUnits) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.name);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace wg
