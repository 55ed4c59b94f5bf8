#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <writgate/writgate.hpp>

namespace writgate::console {

constexpr std::array<const char*, 5> kOutcomes{"execute", "queued", "needs_approval", "denied",
                                               "rejected"};
using Counts = std::array<std::uint64_t, kOutcomes.size()>;

using Hour = std::int64_t;  // since 1970, in UTC
Hour current_hour();
std::tm calendar_time(Hour hour);
std::string format_hour(Hour hour);  // RFC 3339

// The outcomes of each capability in each hour of the last 30 days. A report reads every record of
// its period and the log only grows, so this asks for each record once.
class OutcomeHistory {
 public:
  using Table = std::map<std::string, std::map<Hour, Counts>>;

  explicit OutcomeHistory(Gate& gate) : gate_(gate) {}
  // Reads what is already in the log, so that the first visitor need not wait.
  void read_ahead(const std::stop_token& stop) noexcept;
  Table current();

 private:
  void read_until(const std::string& time);
  void add_report(Table& table, const std::string& until) const;

  Gate& gate_;
  std::mutex mutex_;
  Table table_;
  std::string read_;  // the table has every record before this time
};

}  // namespace writgate::console
