#include "reports.hpp"

#include <fmt/format.h>

#include <vector>

#include "parts.hpp"
#include "times.hpp"

namespace writgate::console {
namespace {

// A report of this many records is quick enough to make for each visitor.
constexpr std::uint64_t kFewRecords = 3000;

}  // namespace

Reports::Reports(Gate& gate)
    : gate_(gate), background_([this](const std::stop_token& stop) { make_wanted(stop); }) {}

std::optional<Doc> Reports::latest(const Period& period, const std::string& tenant) {
  const Subject subject{&period, tenant};
  const Doc about = gate_.call(writgate_gate_info);
  if (count_of(about["size"]) <= kFewRecords) return make(subject);

  std::unique_lock lock(mutex_);
  Kept& kept = kept_[subject];
  if (!kept.is_wanted && std::chrono::steady_clock::now() >= kept.due) {
    kept.is_wanted = true;
    lock.unlock();
    background_.hurry(std::chrono::milliseconds(50));
    lock.lock();
  }
  if (kept.has_failed) throw Error(WRITGATE_STORE, "the report could not be made");
  if (kept.report.empty()) return std::nullopt;
  return Doc::parse(kept.report);
}

Doc Reports::make(const Subject& subject) {
  const auto& [period, tenant] = subject;
  const Doc about = gate_.call(writgate_gate_info);
  const std::string_view until = about["time"].text();
  const std::string since = shifted(until, -period->hours * 3600);
  Doc options;
  options.set("/since", since).set("/until", until).set("/step", fmt::format("{}h", period->step));
  if (!tenant.empty()) options.set("/tenant", tenant);
  Doc report;
  try {
    report = gate_.call(writgate_gate_report, options);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_NOT_FOUND) throw;
    report.set_json("/out_of_reach", "true");
  }
  report.set("/since", since).set("/until", until);
  return report;
}

void Reports::make_wanted(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // Nothing is ever removed, so the walk survives what is added while it is unlocked.
  for (auto& [subject, kept] : kept_) {
    if (!kept.is_wanted || stop.stop_requested()) continue;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    std::string report;
    try {
      report = make(subject).json();
    } catch (const Error& error) {
      tell_operator(error.what());
    }
    const auto end = std::chrono::steady_clock::now();
    lock.lock();
    kept = {report, end + Background::kRestPerWork * (end - start), false, report.empty()};
  }
}

}  // namespace writgate::console
