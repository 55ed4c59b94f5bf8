#include "policy/judge.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "policy/keys.hpp"
#include "policy/program.hpp"

namespace wg::policy {
namespace {

// The verdict if the capability's mode executed.
Verdict weigh(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals) {
  std::vector<Reason> denials, approvals, allows;
  for (const Rule* rule : assessment.matches) {
    (rule->answer == Answer::deny       ? denials
     : rule->answer == Answer::approval ? approvals
                                        : allows)
        .push_back(rule->reason);
  }
  denials.insert(denials.end(), assessment.errors.begin(), assessment.errors.end());
  if (assessment.matches.empty() && denials.empty()) {
    denials.push_back({"no_rule", "", "No rule allows this request."});
  }
  bool will_clear = denials.empty();
  const Limit* named = nullptr;  // a limit's demands are next to each other
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const Demand& demand = assessment.demands[i];
    if (!is_over(demand, totals[i])) continue;
    const Limit& limit = *demand.limit;
    if (!limit.asks_approval &&
        (limit.window.kind == Window::Kind::forever || demand.amount > demand.max)) {
      will_clear = false;
    }
    if (std::exchange(named, &limit) == &limit) continue;
    const Meter& meter = capability.program->meters[&limit - capability.limits.data()];
    (limit.asks_approval ? approvals : denials).push_back(meter.reason);
  }
  if (!denials.empty()) return {Answer::deny, std::move(denials), will_clear};
  if (!approvals.empty()) return {Answer::approval, std::move(approvals)};
  return {Answer::allow, std::move(allows)};
}

void add_requirement(std::vector<Requirement>& found, const Capability& capability,
                     const std::optional<Requirement>& by) {
  Requirement needed =
      by ? *by : Requirement{capability.approvers.roles, capability.approvers.count};
  if ((needed.by_user || !needed.roles.empty()) &&
      std::find(found.begin(), found.end(), needed) == found.end()) {
    found.push_back(std::move(needed));
  }
}

}  // namespace

Reason keys::trial_reason(Mode mode, Answer otherwise) {
  constexpr std::array kOtherwise{"be allowed", "need an approval", "be denied"};
  return {std::string(word(mode)), "",
          fmt::format("This capability {} yet. Otherwise the request would {}.",
                      mode == Mode::observe ? "enforces no rule or limit" : "executes nothing",
                      kOtherwise[static_cast<std::size_t>(otherwise)])};
}

Verdict judge(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals) {
  if (totals.size() != assessment.demands.size()) {
    fail(Fault::internal, "{} totals were read for {} limits", totals.size(),
         assessment.demands.size());
  }
  Verdict verdict = weigh(capability, assessment, totals);
  if (capability.mode == Mode::propose && verdict.answer == Answer::allow) {
    verdict.answer = Answer::approval;
    verdict.reasons.insert(verdict.reasons.begin(),
                           {"propose", "", "Every write of this capability needs an approval."});
  } else if (capability.mode == Mode::read_only || capability.mode == Mode::observe) {
    const bool runs = capability.mode == Mode::observe;
    verdict.reasons.insert(verdict.reasons.begin(),
                           keys::trial_reason(capability.mode, verdict.answer));
    verdict.otherwise = std::exchange(verdict.answer, runs ? Answer::allow : Answer::deny);
    verdict.will_clear = false;
  }
  return verdict;
}

std::vector<Requirement> requirements_of(const Capability& capability,
                                         const std::vector<Reason>& reasons) {
  std::vector<Requirement> found;
  for (const Reason& reason : reasons) {
    if (reason.code != "rule" && reason.code != "limit" && reason.code != "propose") continue;
    std::optional<Requirement> by;
    for (const Rule& rule : capability.program->rules) {
      if (rule.reason.rule == reason.rule) by = rule.by;
    }
    for (const Meter& meter : capability.program->meters) {
      if (meter.reason.rule == reason.rule) by = meter.by;
    }
    add_requirement(found, capability, by);
  }
  if (found.empty()) add_requirement(found, capability, std::nullopt);
  // Nobody is named for these reasons, so no one of those who are named for others is enough.
  return found.empty() ? all_requirements(capability) : found;
}

std::vector<Requirement> all_requirements(const Capability& capability) {
  std::vector<Requirement> found;
  add_requirement(found, capability, std::nullopt);
  for (const Rule& rule : capability.program->rules) {
    if (rule.by) add_requirement(found, capability, rule.by);
  }
  for (const Meter& meter : capability.program->meters) {
    if (meter.by) add_requirement(found, capability, meter.by);
  }
  return found;
}

}  // namespace wg::policy
