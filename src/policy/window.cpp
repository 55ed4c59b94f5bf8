#include "policy/window.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "base/zone.hpp"

namespace wg::policy {
namespace {

// In the order of Window::Kind. A sliding one has no word.
const Words kWindowWords{"forever", "", "day", "week", "month", "year"};

struct Period {
  Time start;
  Time end;
};

cctz::civil_day first_day(Window::Kind kind, cctz::civil_day day) {
  if (kind == Window::Kind::week) return cctz::prev_weekday(day + 1, cctz::weekday::monday);
  if (kind == Window::Kind::month) return cctz::civil_month(day);
  return kind == Window::Kind::year ? cctz::civil_day(cctz::civil_year(day)) : day;
}

// A period starts when the zone's clocks first reach it, even if they are then put back before it.
Period period_at(const Window& window, Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  const int longest = window.kind == Window::Kind::day     ? 1
                      : window.kind == Window::Kind::week  ? 7
                      : window.kind == Window::Kind::month ? 31
                                                           : 366;
  cctz::civil_day day =
      first_day(window.kind, cctz::civil_day(cctz::convert(second, window.rules)));
  Period period{{}, cctz::convert(cctz::civil_second(day), window.rules)};
  do {
    day = first_day(window.kind, day + longest);
    period = {period.end, cctz::convert(cctz::civil_second(day), window.rules)};
  } while (period.end <= time);
  return period;
}

// For "1 month", "monthly", "1w" and the like.
std::string window_hint(const std::string& text) {
  static const RE2 kPeriod(
      R"((?i)\b\d*(?:(da(?:y|ily)s?)|(w|wk|week(?:s|ly)?)|(mo|month(?:s|ly)?)|)"
      R"((y|yr|year(?:s|ly)?|annual))\b)");
  std::string day, week, month, year;
  if (!RE2::PartialMatch(text, kPeriod, &day, &week, &month, &year)) {
    return suggestion(text, {"forever", "day", "week", "month", "year"});
  }
  const auto [word, length] = !day.empty()     ? std::pair("day", "24h")
                              : !week.empty()  ? std::pair("week", "7d")
                              : !month.empty() ? std::pair("month", "30d")
                                               : std::pair("year", "365d");
  return fmt::format("; write {0} for the calendar's {0}, or a length such as {1} to slide", word,
                     length);
}

void read_zone(Source& source, const Node& name, Window& window) {
  if (const auto rules = load_zone(name.text)) {
    window.rules = *rules;
    if (name.text != "UTC") window.zone = name.text;
    return;
  }
  const std::vector<std::string> names = zone_names();
  const std::string near = suggestion(name.text, Words(names.begin(), names.end()));
  source.error(name.offset,
               fmt::format("unknown time zone {}{}", quote(name.text),
                           near.empty() ? "; write one from tzdata, like Europe/Paris" : near));
}

}  // namespace

std::optional<Time> Window::since(Time now) const {
  if (kind == Kind::forever) return std::nullopt;
  return kind == Kind::sliding ? now - length : period_at(*this, now).start - Duration(1);
}

std::optional<Time> Window::end(Time counted) const {
  if (kind == Kind::forever) return std::nullopt;
  return kind == Kind::sliding ? counted + length : period_at(*this, counted).end;
}

std::string Window::text() const {
  if (kind == Kind::sliding) return format_duration(length);
  return std::string(kWindowWords[static_cast<std::size_t>(kind)]) +
         (zone.empty() ? "" : " in " + zone);
}

Window read_window(Source& source, const Mapping& fields, std::string_view key) {
  Window window;
  const Node* node = fields.find(key);
  if (node == nullptr) return window;
  const auto word = std::find(kWindowWords.begin(), kWindowWords.end(), node->text);
  if (word != kWindowWords.end() && !word->empty()) {
    window.kind = static_cast<Window::Kind>(word - kWindowWords.begin());
  } else if (parse_duration(node->text)) {
    window.kind = Window::Kind::sliding;
    window.length = fields.duration(key, std::chrono::seconds(1)).value_or(std::chrono::seconds(1));
  } else {
    source.error(node->offset, fmt::format("\"{}\" must be forever, day, week, month, year or a "
                                           "length of time such as 1h or 30d{}",
                                           key, window_hint(node->text)));
    return window;
  }
  const Node* zone = fields.find("zone", json::Kind::string);
  if (zone != nullptr && window.kind < Window::Kind::day) {
    fields.error("zone", fmt::format(R"("zone" needs a "{}" of day, week, month or year)", key));
  } else if (zone != nullptr) {
    read_zone(source, *zone, window);
  }
  return window;
}

}  // namespace wg::policy
