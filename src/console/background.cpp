#include "background.hpp"

#include <fmt/format.h>

namespace writgate::console {

Background::Background(Work work)
    : thread_([this, work = std::move(work)](const std::stop_token& stop) { repeat(work, stop); }) {
}

void Background::hurry(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const std::uint64_t round = wanted_ = started_ + 1;
  changed_.notify_all();
  changed_.wait_for(lock, patience, [&] { return finished_ >= round; });
}

void Background::repeat(const Work& work, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kLeastRest = std::chrono::seconds(2);
  std::string told;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    ++started_;
    lock.unlock();
    const auto start = Clock::now();
    try {
      work(stop);
      told.clear();
    } catch (const std::exception& problem) {
      if (!stop.stop_requested() && told != problem.what()) tell_operator(told = problem.what());
    }
    const auto rest = std::max(kLeastRest, kRestPerWork * (Clock::now() - start));
    lock.lock();
    finished_ = started_;
    changed_.notify_all();
    changed_.wait_for(lock, stop, rest, [&] { return wanted_ > finished_; });
  }
}

void tell_operator(std::string_view problem) { fmt::print(stderr, "writgate: {}\n", problem); }

}  // namespace writgate::console
