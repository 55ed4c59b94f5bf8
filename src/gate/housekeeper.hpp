#pragma once

#include "base/background.hpp"
#include "ledger/ledger.hpp"
#include "metrics/metrics.hpp"

namespace wg::gate {

// A gate's background jobs: chaining a shared store's queue, checkpoints, lapses and summaries.
// They start with the process's first commit. Each fails alone, is counted in the metrics, and
// leaves a note in the store for `doctor` until it next works.
class Housekeeper {
 public:
  Housekeeper(ledger::Ledger& ledger, metrics::Metrics& metrics);

  // After each commit. Hold a ForkGuard.
  void committed(bool with_records) noexcept;
  // Stops, and does what should not wait for another process. Do not hold a ForkGuard.
  void finish() noexcept;

 private:
  using Steady = std::chrono::steady_clock;

  void chain();
  void tidy();
  void run_job(std::string_view name, const std::function<void()>& job) noexcept;
  void note(std::string_view name, const std::optional<std::string>& failure);

  ledger::Ledger& ledger_;
  metrics::Metrics& metrics_;
  std::atomic<bool> has_committed_ = false;
  std::atomic<bool> checkpoint_due_ = false;
  std::atomic<Steady::time_point> last_record_;
  bool has_turn_ = false;  // at chaining, when it last asked
  std::uint64_t seen_size_ = 0;
  Time next_tidying_;
  Steady::time_point next_examining_;
  std::mutex mutex_;
  std::map<std::string_view, std::pair<bool, Steady::time_point>> noted_;  // failed, and when

  // Two threads, so that a slow HSM does not hold up the chain.
  Background chainer_{[this] { chain(); }};
  Background tidier_{[this] { tidy(); }};
};

// A line for each job that has failed on some host, and has not worked since.
std::vector<std::string> failed_jobs(const ledger::View& view);

}  // namespace wg::gate
