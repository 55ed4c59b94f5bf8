#include <cctz/time_zone.h>
#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "base/zone.hpp"
#include "cel/calendar.hpp"
#include "cel/functions/table.hpp"

// The parts of a timestamp in a time zone, and of a duration.
namespace wg::cel {
namespace {

struct Zone {
  cctz::time_zone rules = cctz::utc_time_zone();
  int offset = 0;  // in seconds, on top of the rules
};

std::optional<Zone> find_zone(std::string_view name) {
  if (const auto offset = parse_utc_offset(name)) return Zone{.offset = *offset};
  const auto rules = load_zone(name);
  return rules ? std::optional(Zone{*rules}) : std::nullopt;
}

std::shared_ptr<const void> prepare_zone(std::string_view name, std::string& problem) {
  if (const auto zone = find_zone(name)) return std::make_shared<Zone>(*zone);
  problem = fmt::format(
      "unknown time zone {}; write one like \"Europe/Paris\" (from tzdata) or \"+01:00\"",
      quote(name));
  return nullptr;
}

enum class Part {
  year,
  month,
  day_of_year,
  day_of_month,
  date,
  day_of_week,
  hours,
  minutes,
  seconds,
  milliseconds
};

std::int64_t civil_part(Part part, cctz::civil_second civil, Nanoseconds fraction) {
  const cctz::civil_day day(civil);
  const std::array<std::int64_t, 10> parts{
      civil.year(),
      civil.month() - 1,
      cctz::get_yearday(day) - 1,
      civil.day() - 1,
      civil.day(),
      (static_cast<int>(cctz::get_weekday(day)) + 1) % 7,  // cctz starts on Monday, CEL on Sunday
      civil.hour(),
      civil.minute(),
      civil.second(),
      static_cast<std::int64_t>(fraction) / 1'000'000};
  return parts[static_cast<std::size_t>(part)];
}

Value timestamp_part(Part part, const Call& call) {
  const auto* prepared = static_cast<const Zone*>(call.node.prepared.get());
  const bool looks_up = prepared == nullptr && call.size() > 1;
  if (!call.context.spend(looks_up ? 200 : 8)) return out_of_steps();
  std::optional<Zone> zone = prepared != nullptr ? *prepared : Zone();
  if (looks_up && !(zone = find_zone(call[1].text))) return failure("a time zone is unknown");
  const std::int64_t seconds = whole_seconds(call[0].nanoseconds);
  const cctz::time_point<cctz::seconds> time{cctz::seconds(seconds + zone->offset)};
  return Value(
      civil_part(part, cctz::convert(time, zone->rules), call[0].nanoseconds - seconds * kSecond));
}

template <Part kPart>
void add_timestamp_part(std::vector<Function>& table, std::string_view name) {
  const auto apply = [](const Call& call) { return timestamp_part(kPart, call); };
  table.push_back({name, Style::method, {Type::timestamp()}, Type::integer(), apply});
  table.push_back({name,
                   Style::method,
                   {Type::timestamp(), Type::string()},
                   Type::integer(),
                   apply,
                   prepare_zone});
}

template <std::int64_t kSeconds>
Value duration_in(const Call& call) {
  return Value(static_cast<std::int64_t>(call[0].nanoseconds / (kSeconds * kSecond)));
}

// Unlike the others, this is a part and not a total, as CEL's conformance tests have it.
Value duration_milliseconds(const Call& call) {
  return Value(static_cast<std::int64_t>(call[0].nanoseconds % kSecond / 1'000'000));
}

}  // namespace

void add_time_functions(std::vector<Function>& table) {
  add_timestamp_part<Part::year>(table, "getFullYear");
  add_timestamp_part<Part::month>(table, "getMonth");
  add_timestamp_part<Part::day_of_year>(table, "getDayOfYear");
  add_timestamp_part<Part::day_of_month>(table, "getDayOfMonth");
  add_timestamp_part<Part::date>(table, "getDate");
  add_timestamp_part<Part::day_of_week>(table, "getDayOfWeek");
  add_timestamp_part<Part::hours>(table, "getHours");
  add_timestamp_part<Part::minutes>(table, "getMinutes");
  add_timestamp_part<Part::seconds>(table, "getSeconds");
  add_timestamp_part<Part::milliseconds>(table, "getMilliseconds");
  const auto add = [&table](std::string_view name, Value (*apply)(const Call&)) {
    table.push_back({name, Style::method, {Type::duration()}, Type::integer(), apply});
  };
  add("getHours", duration_in<3600>);
  add("getMinutes", duration_in<60>);
  add("getSeconds", duration_in<1>);
  add("getMilliseconds", duration_milliseconds);
}

}  // namespace wg::cel
