#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cel/value.hpp"

// CEL's timestamps and durations. They need nanoseconds over ten thousand years, and signs and
// fractions, which base/time.hpp does not have.
namespace wg::cel {

inline constexpr Nanoseconds kSecond = 1'000'000'000;
inline constexpr Nanoseconds kFirstTime = -62'135'596'800 * kSecond;  // the start of the year 1

// Each is an error outside its range: the years 1 to 9999, and 64 bits (about 292 years).
Value timestamp_result(Nanoseconds time);
Value duration_result(Nanoseconds length);

std::int64_t whole_seconds(Nanoseconds time);  // rounded down

// "+05:30" in seconds. The sign may be left out.
std::optional<int> parse_utc_offset(std::string_view text);
Value parse_timestamp(std::string_view text);          // RFC 3339
Value parse_date_or_timestamp(std::string_view text);  // "2027-01-31" is midnight in UTC
Value parse_cel_duration(std::string_view text);       // "-1h30.5m"
Value parse_iso_duration(std::string_view text);       // "P1DT12H"

std::string timestamp_text(Nanoseconds time);
std::string duration_text(Nanoseconds length);

}  // namespace wg::cel
