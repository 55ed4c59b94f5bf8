#include "gate/housekeeper.hpp"

#include "requests/closures.hpp"
#include "requests/flood.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;

constexpr Duration kChainingPeriod = 200ms;
// A host that is idle still chains the records of one that has died.
constexpr Duration kIdleChainingPeriod = 600ms;
constexpr Duration kCheckpointDelay = 1s;
constexpr Duration kLongestTrust = 10s;  // in what the host's other workers have examined
constexpr Duration kTidyingPeriod = 1min;
constexpr std::string_view kFailedJobs = "~j";  // a prefix of unlogged rows

struct FailedJob {
  Time time;
  std::string message;
  static void fields(auto& s, auto&& f) { f(s.time, s.message); }
};

}  // namespace

Housekeeper::Housekeeper(ledger::Ledger& ledger, metrics::Metrics& metrics)
    : ledger_(ledger),
      metrics_(metrics),
      next_tidying_(ledger.clock().now() + kTidyingPeriod),
      next_examining_(Steady::now() + kLongestTrust) {}

void Housekeeper::committed(bool with_records) noexcept {
  has_committed_ = true;
  if (with_records) checkpoint_due_ = true;
  // Even if it was due already, since a forked child inherits the flag and not the thread.
  tidier_.schedule(with_records ? kCheckpointDelay : kTidyingPeriod);
  if (!with_records || !ledger_.store().is_shared()) return;
  last_record_ = Steady::now();
  chainer_.schedule(kChainingPeriod);
}

void Housekeeper::chain() {
  const bool busy = Steady::now() - last_record_.load() < 1s;
  chainer_.schedule(busy ? kChainingPeriod : kIdleChainingPeriod);
  run_job("chain", [&] {
    // While one host keeps the turn its caches stay warm, so the others ask for it only once they
    // no longer see the log grow.
    const std::uint64_t size = ledger_.last_seen_size();
    if (std::exchange(seen_size_, size) != size && busy && !has_turn_) return;
    has_turn_ = ledger_.store().take_turn_at_queue(kChainingPeriod * 3 / 4);
    if (has_turn_) ledger_.catch_up();
  });
}

void Housekeeper::tidy() {
  tidier_.schedule(kTidyingPeriod);
  checkpoint_due_ = false;
  // Records that are still in the queue are for the next checkpoint.
  const bool has_more =
      ledger_.store().is_shared() && Steady::now() - last_record_.load() < kCheckpointDelay;
  if (has_more) {
    checkpoint_due_ = true;
    tidier_.schedule(kCheckpointDelay);
  }
  // A host's workers share these two jobs' files, so one of them doing both each second is enough.
  Duration age{};
  run_job("checkpoint", [&] {
    age = ledger_.checkpoints().write_if_older(has_more ? kCheckpointDelay * 3 / 4 : Duration());
    if (has_more) tidier_.schedule(kCheckpointDelay - age);
  });
  run_job("trust", [&] {
    const bool is_done_by_another = age > Duration() && Steady::now() < next_examining_;
    if (is_done_by_another && !ledger_.trust().has_host_seen_more()) return;
    ledger_.trust().examine();
    next_examining_ = Steady::now() + kLongestTrust;
  });

  const Time now = ledger_.clock().now();
  if (now < next_tidying_ && now + kTidyingPeriod >= next_tidying_) return;
  next_tidying_ = now + kTidyingPeriod;
  run_job("lapses", [&] { requests::record_lapses(ledger_); });
  run_job("summaries", [&] { requests::record_summaries(ledger_); });
}

void Housekeeper::finish() noexcept {
  chainer_.stop();
  tidier_.stop();
  if (!has_committed_) return;
  // Whatever fails here is durable, and the next process does it.
  const ForkGuard guard;
  run_job("summaries", [&] { requests::record_summaries(ledger_); });
  run_job("chain", [&] { ledger_.close(); });
  if (checkpoint_due_) run_job("checkpoint", [&] { ledger_.checkpoints().write(); });
}

void Housekeeper::run_job(std::string_view name, const std::function<void()>& job) noexcept {
  try {
    try {
      job();
    } catch (const std::exception& error) {
      metrics_.count_job_failure(name);
      return note(name, error.what());
    }
    note(name, std::nullopt);
  } catch (const std::exception&) {
    // The store is failing too, which every call says.
  }
}

void Housekeeper::note(std::string_view name, const std::optional<std::string>& failure) {
  {
    const std::lock_guard lock(mutex_);
    const auto last = noted_.find(name);
    if (last != noted_.end() && last->second.first == failure.has_value() &&
        Steady::now() - last->second.second < kTidyingPeriod) {
      return;
    }
    noted_[name] = {failure.has_value(), Steady::now()};
  }
  const std::string key = std::string(kFailedJobs).append(name);
  if (!failure && !ledger_.store().read()->get(key)) return;
  ledger_.commit([&](ledger::Writer& writer) {
    failure ? writer.draft.put(key, pack(FailedJob{writer.clock, *failure}))
            : writer.draft.remove(key);
  });
}

std::vector<std::string> failed_jobs(const ledger::View& view) {
  std::vector<std::string> lines;
  view.rows.each(kFailedJobs, [&](const store::Row& row) {
    const auto failure = unpack<FailedJob>(row.value);
    lines.push_back(fmt::format("the job {} failed at {}: {}",
                                quote(row.key.substr(kFailedJobs.size())),
                                format_time(failure.time), failure.message));
    return true;
  });
  return lines;
}

}  // namespace wg::gate
