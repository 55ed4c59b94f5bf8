#pragma once

#include <array>
#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <writgate/writgate.hpp>

#include "background.hpp"

namespace writgate::console {

struct Period {
  const char* name;
  const char* label;
  std::time_t hours;
  std::time_t step;  // in hours
};
constexpr std::array<Period, 3> kPeriods{
    {{"24h", "24 hours", 24, 1}, {"7d", "7 days", 168, 6}, {"30d", "30 days", 720, 24}}};

// What writgate_gate_report gives for each period up to now. A report reads every record of its
// period, so a large one is kept, and made again in the background. Safe in any thread.
class Reports {
 public:
  explicit Reports(Gate& gate);

  // The report, with its "since" and "until". It has only those and "out_of_reach" if the archive's
  // files are not found. None while the first is being made. `tenant` is empty for the whole gate.
  std::optional<Doc> latest(const Period& period, const std::string& tenant);

 private:
  using Subject = std::pair<const Period*, std::string>;
  struct Kept {
    std::string report;
    std::chrono::steady_clock::time_point due;
    bool is_wanted = false;
    bool has_failed = false;
  };

  Doc make(const Subject& subject);
  void make_wanted(const std::stop_token& stop);

  Gate& gate_;
  std::mutex mutex_;
  std::map<Subject, Kept> kept_;
  Background background_;
};

}  // namespace writgate::console
