#include "verifier.hpp"

#include "times.hpp"

namespace writgate::console {

Verifier::Verifier(Gate& gate)
    : gate_(gate), background_([this](const std::stop_token& stop) { verify(stop); }) {}

Doc Verifier::verdict() const {
  const std::lock_guard lock(mutex_);
  return Doc::parse(verdict_);
}

void Verifier::check_again() {
  if (!is_failure(verdict())) background_.hurry(std::chrono::seconds(3));
}

void Verifier::verify(const std::stop_token& stop) {
  const auto keep = [&](const Doc& report) {
    const std::lock_guard lock(mutex_);
    verdict_ = report.json();
  };
  const writgate_progress progress = [](void* token, std::uint64_t, std::uint64_t) -> std::int32_t {
    return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0;
  };
  Doc before = verdict();
  try {
    // A damaged gate may be unable even to tell its time.
    const std::string began = present_time();
    std::stop_token token = stop;
    Doc report =
        Doc::from(writgate_gate_log_verify, gate_.get(), "", std::size_t{0}, progress, &token);
    keep(report.set("/time", began));
    if (report["problems"].json() == before["problems"].json()) return;
    for (const Node& problem : report["problems"]) {
      tell_operator("the log does not verify: " + std::string(problem["message"].inert()));
    }
  } catch (const Error& error) {
    // A refusal means that it was stopped, or that an archive was made meanwhile.
    if (error.status() != WRITGATE_REFUSED) keep(before.set_json("/unable", "true"));
    throw;
  }
}

}  // namespace writgate::console
