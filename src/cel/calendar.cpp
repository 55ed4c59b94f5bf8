#include "cel/calendar.hpp"

#include <cctz/civil_time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace wg::cel {
namespace {

constexpr Nanoseconds kEndOfTime = 253'402'300'800 * kSecond;
constexpr cctz::civil_second kUnixEpoch(1970);
constexpr std::string_view kDigits = "0123456789";
// So that reading one costs a bounded number of steps.
constexpr std::size_t kLongestTimeText = 100;

// Whether `text` starts with `shape`, in which 0 is any digit and T is of either case.
bool has_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char c) {
           return wanted == '0' ? c >= '0' && c <= '9' : c == wanted || (wanted == 'T' && c == 't');
         });
}

int digits_value(std::string_view digits) {
  int value = 0;
  for (const char c : digits) value = value * 10 + (c - '0');
  return value;
}

std::string_view take_front(std::string_view& text, std::size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

struct TimeUnit {
  std::string_view name;
  std::int64_t nanoseconds;
};

constexpr std::int64_t kHourUnit = 3'600'000'000'000;
constexpr std::array<TimeUnit, 7> kCelUnits{{{"h", kHourUnit},
                                             {"m", kHourUnit / 60},
                                             {"s", kHourUnit / 3600},
                                             {"ms", 1'000'000},
                                             {"us", 1000},
                                             {"µs", 1000},
                                             {"ns", 1}}};
constexpr std::array<TimeUnit, 2> kIsoDateUnits{{{"W", 168 * kHourUnit}, {"D", 24 * kHourUnit}}};
constexpr std::array<TimeUnit, 3> kIsoTimeUnits{
    {{"H", kHourUnit}, {"M", kHourUnit / 60}, {"S", kHourUnit / 3600}}};

// The total of numbers that are each followed by a unit.
std::optional<Nanoseconds> sum_of_units(std::string_view text, std::span<const TimeUnit> units) {
  constexpr std::string_view kNumeric = "0123456789.";
  if (text.size() > kLongestTimeText) return std::nullopt;
  Nanoseconds total = 0;
  while (!text.empty()) {
    const auto count = Decimal::parse(take_front(text, text.find_first_not_of(kNumeric)));
    const std::string_view name = take_front(text, text.find_first_of(kNumeric));
    const auto unit = std::find_if(units.begin(), units.end(),
                                   [name](const TimeUnit& known) { return known.name == name; });
    if (!count || unit == units.end()) return std::nullopt;
    const auto length = count->times(Decimal(unit->nanoseconds));
    const auto whole = length ? length->truncated().to_unsigned() : std::nullopt;
    if (!whole) return std::nullopt;
    total += *whole;
  }
  return total;
}

int take_sign(std::string_view& text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return 1;
  return take_front(text, 1) == "-" ? -1 : 1;
}

// ".25" for a quarter of a second, and "" for none.
std::string fraction_text(Nanoseconds fraction) {
  if (fraction == 0) return "";
  const std::string text = fmt::format(".{:09}", static_cast<std::int64_t>(fraction));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

}  // namespace

Value timestamp_result(Nanoseconds time) {
  if (time < kFirstTime || time >= kEndOfTime) return failure("a timestamp is out of range");
  return {Kind::timestamp, time};
}

Value duration_result(Nanoseconds length) {
  if (length != static_cast<std::int64_t>(length)) return failure("a duration is out of range");
  return {Kind::duration, length};
}

std::int64_t whole_seconds(Nanoseconds time) {
  return static_cast<std::int64_t>((time - kFirstTime) / kSecond + kFirstTime / kSecond);
}

std::optional<int> parse_utc_offset(std::string_view text) {
  const int sign = take_sign(text);
  if (text.size() != 5 || !has_shape(text, "00:00")) return std::nullopt;
  const int hours = digits_value(text.substr(0, 2));
  const int minutes = digits_value(text.substr(3));
  if (hours > 23 || minutes > 59) return std::nullopt;
  return sign * (hours * 3600 + minutes * 60);
}

Value parse_timestamp(std::string_view text) {
  const Value malformed = failure("a timestamp is not written like \"2027-01-31T09:30:00Z\"");
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (text.size() > kLongestTimeText || !has_shape(text, kShape)) return malformed;
  const std::string_view head = take_front(text, kShape.size());
  const auto part = [head](std::size_t at) { return digits_value(head.substr(at, 2)); };
  const cctz::civil_second civil(digits_value(head.substr(0, 4)), part(5), part(8), part(11),
                                 part(14), part(17));
  // cctz carries a field that is too large into the next.
  if (civil.month() != part(5) || civil.day() != part(8) || civil.hour() != part(11) ||
      civil.minute() != part(14) || civil.second() != part(17)) {
    return failure("a timestamp names a day or time that does not exist");
  }

  int fraction = 0;
  if (has_shape(text, ".0")) {
    const std::string_view digits =
        take_front(text, text.find_first_not_of(kDigits, 1)).substr(1, 9);
    fraction = digits_value(digits);
    for (std::size_t places = digits.size(); places < 9; ++places) fraction *= 10;
  }
  std::optional<int> offset;
  if (text == "Z" || text == "z") offset = 0;
  if (text.size() == 6) offset = parse_utc_offset(text);
  if (!offset) return malformed;
  return timestamp_result((civil - kUnixEpoch - *offset) * kSecond + fraction);
}

Value parse_date_or_timestamp(std::string_view text) {
  constexpr std::string_view kDate = "0000-00-00";
  if (text.size() != kDate.size()) return parse_timestamp(text);
  return parse_timestamp(std::string(text) + "T00:00:00Z");
}

Value parse_cel_duration(std::string_view text) {
  const int sign = take_sign(text);
  const auto length = text == "0" ? 0 : sum_of_units(text, kCelUnits);
  if (text.empty() || !length) {
    return failure(
        "a duration is not written like \"36h15m\" (in h, m, s, ms, us or ns), or is "
        "over 292 years");
  }
  return duration_result(sign * *length);
}

Value parse_iso_duration(std::string_view text) {
  const int sign = take_sign(text);
  const bool framed = take_front(text, 1) == "P" && !text.empty() && !text.ends_with('T');
  const auto days = sum_of_units(take_front(text, text.find('T')), kIsoDateUnits);
  take_front(text, 1);
  const auto rest = sum_of_units(text, kIsoTimeUnits);
  if (!framed || !days || !rest) {
    return failure("a duration is not written like \"P1DT12H\"; years and months have no length");
  }
  return duration_result(sign * (*days + *rest));
}

std::string timestamp_text(Nanoseconds time) {
  const std::int64_t seconds = whole_seconds(time);
  const cctz::civil_second civil = kUnixEpoch + seconds;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", civil.year(), civil.month(),
                     civil.day(), civil.hour(), civil.minute(), civil.second(),
                     fraction_text(time - seconds * kSecond));
}

std::string duration_text(Nanoseconds length) {
  const Nanoseconds size = length < 0 ? -length : length;
  return fmt::format("{}{}{}s", length < 0 ? "-" : "", static_cast<std::int64_t>(size / kSecond),
                     fraction_text(size % kSecond));
}

}  // namespace wg::cel
