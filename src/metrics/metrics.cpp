#include "metrics/metrics.hpp"

#include "base/error.hpp"
#include "base/fork.hpp"
#include "metrics/tallies.hpp"
#include "requests/outcome.hpp"

namespace wg::metrics {
namespace {

constexpr std::array kCallNames{"verify", "resume", "decide", "refuse", "complete"};
constexpr std::array kFaultNames{"invalid", "policy",  "not_found", "refused", "key",
                                 "store",   "sandbox", "memory",    "internal"};
constexpr std::array<std::uint64_t, 10> kRecordBounds{0, 1, 2, 4, 8, 16, 32, 64, 128, 256};

// Each violation of a schema is a reason of its own, and they count as one.
void count_reasons(LabelledCounter& counter, std::string_view capability, const Outcome& outcome) {
  const policy::Reason* last = nullptr;
  for (const policy::Reason& reason : outcome.reasons) {
    if (last == nullptr || last->code != reason.code || last->rule != reason.rule) {
      counter.add({capability, reason.code, reason.rule});
    }
    last = &reason;
  }
}

}  // namespace

struct Metrics::Tallies {
  std::atomic<std::uint64_t> generation = fork_generation();
  std::mutex clearing;
  LabelledCounter outcomes{{"capability", "outcome"}};
  LabelledCounter reasons{{"capability", "code", "rule"}};
  LabelledCounter results{{"state"}};
  LabelledCounter errors{{"call", "status"}};
  LabelledCounter job_failures{{"task"}};
  std::array<Histogram, kCallNames.size()> calls;
  Histogram commit_time;
  Histogram commit_records{kRecordBounds};
};

Metrics::Metrics() : tallies_(std::make_unique<Tallies>()) {}
Metrics::~Metrics() = default;

// A child that kept its parent's counts would have them added up once for each worker.
Metrics::Tallies& Metrics::own_tallies() noexcept {
  Tallies& all = *tallies_;
  if (all.generation == fork_generation()) return all;
  const std::lock_guard lock(all.clearing);
  if (all.generation == fork_generation()) return all;
  for (auto* counter : {&all.outcomes, &all.reasons, &all.results, &all.errors, &all.job_failures})
    counter->clear();
  for (Histogram& histogram : all.calls) histogram.clear();
  all.commit_time.clear();
  all.commit_records.clear();
  all.generation = fork_generation();
  return all;
}

void Metrics::count_call(Call call, int status, Elapsed took) noexcept {
  Tallies& all = own_tallies();
  const auto index = static_cast<std::size_t>(call);
  all.calls[index].add(took.count());
  if (const int fault = status - static_cast<int>(Fault::invalid); fault >= 0) {
    all.errors.add({kCallNames[index], kFaultNames[fault]});
  }
}

void Metrics::count_outcome(std::string_view capability, const Outcome& outcome) noexcept {
  Tallies& all = own_tallies();
  all.outcomes.add({capability, name_of(outcome.kind)});
  count_reasons(all.reasons, capability, outcome);
}

void Metrics::count_completion(const Outcome& outcome) noexcept {
  Tallies& all = own_tallies();
  if (outcome.kind != records::Kind::replayed && !outcome.state.empty())
    all.results.add({outcome.state});
  count_reasons(all.reasons, "", outcome);
}

void Metrics::count_job_failure(std::string_view job) noexcept {
  own_tallies().job_failures.add({job});
}

void Metrics::count_commit(std::size_t records, Elapsed took) noexcept {
  Tallies& all = own_tallies();
  all.commit_time.add(took.count());
  all.commit_records.add(records);
}

json::Value Metrics::to_json() {
  Tallies& all = own_tallies();
  json::Array calls;
  for (std::size_t i = 0; i < all.calls.size(); ++i) {
    json::Object item = all.calls[i].to_json();
    item.set("call", kCallNames[i]);
    calls.emplace_back(std::move(item));
  }
  return json::Object{{"call_seconds", std::move(calls)},
                      {"commit_records", json::Array(1, all.commit_records.to_json())},
                      {"commit_seconds", json::Array(1, all.commit_time.to_json())},
                      {"errors", all.errors.to_json()},
                      {"job_failures", all.job_failures.to_json()},
                      {"outcomes", all.outcomes.to_json()},
                      {"reasons", all.reasons.to_json()},
                      {"results", all.results.to_json()}};
}

}  // namespace wg::metrics
