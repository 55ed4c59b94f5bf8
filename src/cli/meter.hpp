#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace writgate::cli {

// Shows how far a long call is, on standard error if that is a terminal, and wipes it at the end.
class Meter {
 public:
  explicit Meter(std::string activity);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // A writgate_progress whose context is a Meter.
  static std::int32_t show(void* meter, std::uint64_t done, std::uint64_t total);

 private:
  std::string activity_;
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace writgate::cli
