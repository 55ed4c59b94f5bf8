#include "history.hpp"

#include <fmt/chrono.h>

#include "parts.hpp"

namespace writgate::console {
namespace {

constexpr Hour kHoursKept = 31 * 24;
constexpr std::time_t kSecondsInHour = 3600;

Hour hour_of(std::string_view time) {
  std::tm parts{};
  strptime(std::string(time).c_str(), "%Y-%m-%dT%H", &parts);
  return timegm(&parts) / kSecondsInHour;
}

}  // namespace

Hour current_hour() { return std::time(nullptr) / kSecondsInHour; }

std::tm calendar_time(Hour hour) {
  return fmt::gmtime(static_cast<std::time_t>(hour * kSecondsInHour));
}

std::string format_hour(Hour hour) {
  return fmt::format("{:%Y-%m-%dT%H}:00:00.000000Z", calendar_time(hour));
}

void OutcomeHistory::add_report(Table& table, const std::string& until) const {
  Doc options;
  options.set("/since", read_).set("/step", "1h");
  if (!until.empty()) options.set("/until", until);
  const Doc report = gate_.call(writgate_gate_report, options);
  for (const Node& capability : report["capabilities"]) {
    auto& hours = table[std::string(capability["name"].text())];
    for (const Node& step : capability["series"]) {
      Counts& counts = hours[hour_of(step["time"].text())];
      for (std::size_t i = 0; i < counts.size(); ++i) {
        counts[i] += count_of(step["outcomes"][kOutcomes[i]]);
      }
    }
  }
}

// A record's time is never before that of the one before it, so what precedes the last is final.
void OutcomeHistory::read_until(const std::string& time) {
  const Hour oldest = current_hour() - kHoursKept;
  read_ = std::max(read_, format_hour(oldest));
  if (time <= read_) return;
  add_report(table_, time);
  read_ = time;
  for (auto& [name, hours] : table_) hours.erase(hours.begin(), hours.lower_bound(oldest));
}

void OutcomeHistory::read_ahead(const std::stop_token& stop) noexcept {
  try {
    const std::string last(gate_.call(writgate_gate_log_state)["time"].text());
    for (Hour ago = kHoursKept; ago >= 0 && !stop.stop_requested(); ago -= 24) {
      const std::lock_guard lock(mutex_);
      read_until(std::min(last, format_hour(current_hour() + 1 - ago)));
    }
  } catch (const std::exception&) {
    // The first visitor meets the same trouble, and is told.
  }
}

OutcomeHistory::Table OutcomeHistory::current() {
  const std::lock_guard lock(mutex_);
  read_until(std::string(gate_.call(writgate_gate_log_state)["time"].text()));
  Table table = table_;
  add_report(table, "");
  return table;
}

}  // namespace writgate::console
