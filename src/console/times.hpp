#pragma once

#include <ctime>
#include <string>
#include <string_view>

// The gate's times are RFC 3339 in UTC, and of one length, so their text order is their order.
namespace writgate::console {

// By this machine's clock.
std::string present_time();
std::time_t seconds_of(std::string_view time);
std::string shifted(std::string_view time, std::time_t seconds);
// Such as "2027-01-31 09:30:00 UTC".
std::string spelled_time(std::string_view time);
// A JSON number of seconds, as "2 min 39 s". It rounds up, so that no wait is understated.
std::string spelled_wait(std::string_view seconds);
// A limit's window, such as "over 30 days" or "per day". Empty for one that never ends.
std::string spelled_window(std::string_view window);
// For a date in any spelling that the gate reads, the midnight that ends it. Other text stays as it
// is.
std::string end_of_date(const std::string& text);

}  // namespace writgate::console
