#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

namespace writgate::console {

// Does some work again and again in a thread of its own, for at most a tenth of the time. Declare
// it after the members that the work uses, so that it stops before they end.
class Background {
 public:
  static constexpr int kRestPerWork = 9;
  using Work = std::function<void(const std::stop_token&)>;

  explicit Background(Work work);
  // Cuts the rest short, and waits at most `patience` for a whole new round.
  void hurry(std::chrono::milliseconds patience);

 private:
  void repeat(const Work& work, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t wanted_ = 0;
  std::jthread thread_;
};

// A malfunction's cause may name files and hosts, so only the operator reads it.
void tell_operator(std::string_view problem);

}  // namespace writgate::console
