#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wg {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

// RFC 3339 in UTC with six places, so that text order is time order.
std::string format_time(Time time);
// RFC 3339 with any offset.
std::optional<Time> parse_time(std::string_view text);

// Whole numbers with the units ms, s, m, h and d, such as "90s" or "1h30m". At most 100 years.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);
// The moment that is `length` before `now`, for retention. The length is as for `parse_duration`,
// and may start with years and months of the calendar in UTC, as in "7y" or "1y6mo". A day that the
// month lacks becomes its last.
std::optional<Time> time_before(Time now, std::string_view length);

class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Time now() const {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
  }
};

// Moves only when told to: for policy tests and drills.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Time start) : now_(start) {}
  [[nodiscard]] Time now() const override { return now_.load(); }
  void set(Time time) { now_.store(time); }
  void advance(Duration step) { set(now() + step); }

 private:
  std::atomic<Time> now_;
};

}  // namespace wg
