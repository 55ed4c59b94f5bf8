#include <random>

#include "policy/samples.hpp"

namespace wg::policy {
namespace {

Window window_of(const std::string& text) {
  return load(pay_with("24h", text), "")->find("pay")->limits.at(0).window;
}
Time moment(std::string_view text) { return parse_time(text).value_or(Time()); }

std::string period(const std::string& text, std::string_view at) {
  const Window window = window_of(text);
  const Time start = window.since(moment(at)).value_or(Time()) + Duration(1);
  return format_time(start).substr(0, 16) + " " +
         format_time(window.end(moment(at)).value_or(Time())).substr(0, 16);
}

TEST_CASE("a calendar period follows its zone's clocks") {
  CHECK(period("day", "2027-03-28T12:00:00Z") == "2027-03-28T00:00 2027-03-29T00:00");
  CHECK(period("day, zone: Europe/Paris", "2027-03-28T12:00:00Z") ==
        "2027-03-27T23:00 2027-03-28T22:00");
  CHECK(period("day, zone: Europe/Paris", "2027-10-31T12:00:00Z") ==
        "2027-10-30T22:00 2027-10-31T23:00");
  CHECK(period("week", "2027-01-03T23:59:59Z") == "2026-12-28T00:00 2027-01-04T00:00");
  CHECK(period("week", "2027-01-04T00:00:00Z") == "2027-01-04T00:00 2027-01-11T00:00");
  CHECK(period("month, zone: Europe/Paris", "2028-01-31T23:00:00Z") ==
        "2028-01-31T23:00 2028-02-29T23:00");
  CHECK(period("year, zone: Asia/Tokyo", "2027-06-01T00:00:00Z") ==
        "2026-12-31T15:00 2027-12-31T15:00");
  // Midnight was skipped in São Paulo, and came twice in St John's.
  CHECK(period("day, zone: America/Sao_Paulo", "2017-10-15T12:00:00Z") ==
        "2017-10-15T03:00 2017-10-16T02:00");
  CHECK(period("day, zone: America/St_Johns", "2010-11-07T03:00:00Z") ==
        "2010-11-07T02:30 2010-11-08T03:30");
  CHECK(window_of("month, zone: Europe/Paris").text() == "month in Europe/Paris");
  CHECK(window_of("month, zone: UTC").text() == "month");
  CHECK(!window_of("forever").since(Time()));
  CHECK(!window_of("forever").end(Time()));
}

TEST_CASE("what is counted counts until its end, and a window's start never falls") {
  std::mt19937_64 random(testing::seed());
  for (const char* text : {"90m", "day, zone: America/St_Johns", "day, zone: Pacific/Apia",
                           "day, zone: America/Havana", "week, zone: Australia/Lord_Howe",
                           "month, zone: America/Asuncion", "year"}) {
    const Window window = window_of(text);
    const Time stop = moment("2012-04-01T00:00:00Z");
    std::optional<Time> previous;
    bool holds = true;
    for (Time now = moment("2010-09-01T00:00:00Z"); holds && now < stop;
         now += std::chrono::seconds(random() % 5400)) {
      const Time end = window.end(now).value_or(now);
      holds = previous <= window.since(now) && end > now && window.since(end - Duration(1)) < now &&
              window.since(end) >= now;
      previous = window.since(now);
    }
    CHECK_MESSAGE(holds, text, " after ", format_time(previous.value_or(Time())));
  }
}

TEST_CASE("retention goes by the calendar") {
  const auto before = [](const char* length) {
    const auto time = time_before(moment("2028-03-31T10:00:00Z"), length);
    return time ? format_time(*time).substr(0, 16) : "refused";
  };
  CHECK(before("7y") == "2021-03-31T10:00");
  CHECK(before("1mo") == "2028-02-29T10:00");
  CHECK(before("1y1mo") == "2027-02-28T10:00");
  CHECK(before("2mo1d") == "2028-01-30T10:00");
  CHECK(before("5m") == "2028-03-31T09:55");
  for (const char* wrong : {"", "y", "1mo1y", "-1y", "101y", "99999y", "1month"})
    CHECK(before(wrong) == "refused");
}

}  // namespace
}  // namespace wg::policy
