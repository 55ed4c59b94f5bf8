#include "analysis/comparison.hpp"

#include <algorithm>

namespace wg::analysis {
namespace {

constexpr int kMostLessons = 12;  // from the real functions, for one question
constexpr std::int64_t kLongestSeries = 2000;

}  // namespace

Comparison::Comparison(Purpose purpose, Version before, Version after, Deadline deadline)
    : before_(before),
      after_(after),
      model_(purpose, deadline),
      // No one question may take all the time, since an easier one may follow.
      patience_(std::chrono::ceil<std::chrono::milliseconds>(
          (deadline - std::chrono::steady_clock::now()) / (purpose == Purpose::proof ? 2 : 6))) {
  const Decision& old_decision = model_.decide(before, after.capability);
  const Decision& new_decision = model_.decide(after, before.capability);
  looser = model_.is_more_lenient(new_decision, old_decision);
  tighter = model_.is_more_lenient(old_decision, new_decision);
  theory().settle();
}

std::optional<bool> Comparison::can_hold(const Terms& assumed) {
  for (int lessons = 0;; ++lessons) {
    const auto possible = theory().solver.can_hold(assumed, patience_);
    if (possible != true || lessons == kMostLessons || !theory().learn()) return possible;
  }
}

std::optional<Confirmed> Comparison::try_for(Term size, const std::optional<Series>& series) {
  const Term history = series ? model_.ends(*series) : theory().solver.truth(true);
  for (int lessons = 0; lessons < kMostLessons; ++lessons) {
    const Terms assumed{looser, size, history, theory().hints(Hint::in_range),
                        theory().hints(Hint::concrete)};
    if (theory().solver.can_hold(assumed, patience_) != true) break;
    if (const auto example = model_.example()) {
      auto confirmed = series ? confirm_series(before_, after_, *example, *series)
                              : confirm(before_, after_, *example);
      if (confirmed) return confirmed;
    }
    if (!theory().learn()) break;
  }
  return std::nullopt;
}

// A limit that counts needs just as many requests as it allows, and one that sums needs enough.
std::vector<Series> Comparison::likely_series(const Confirmed& counted) const {
  if (before_.capability == nullptr) return {};
  const policy::Program& program = *before_.capability->program;
  std::set<std::int64_t> lengths{1, 2, 10, 120, 1200};
  KeyInputs kept;
  for (const policy::Reason& reason : counted.before.reasons) {
    const policy::Meter* meter = meter_named(program, reason.rule);
    if (meter == nullptr) continue;
    kept.merge(key_inputs(program, *meter));
    if (!meter->sum.expression) lengths.insert(meter->max.fixed.to_int().value_or(1));
  }
  const Duration past_duplicates =
      std::max(before_.capability->repeat_window, after_.capability->repeat_window) +
      std::chrono::minutes(1);
  std::vector<Series> likely;
  for (const std::int64_t length : lengths) {
    if (length < 1 || length > kLongestSeries) continue;
    likely.push_back({length, past_duplicates});
    likely.push_back({length, std::chrono::seconds(1), true, kept});
    if (length > 100) likely.push_back({length, std::chrono::seconds(20), true, kept});
  }
  return likely;
}

bool Comparison::rests_on_a_rewrite(const Confirmed& counted) const {
  const std::vector<policy::Reason>& reasons = counted.before.reasons;
  if (before_.capability == nullptr) return false;
  return has_unclear_heirs(*before_.policy, *after_.policy) ||
         std::any_of(reasons.begin(), reasons.end(), [&](const policy::Reason& reason) {
           return may_be_rewritten(*before_.capability, *after_.capability, reason.rule);
         });
}

std::optional<Confirmed> Comparison::find_example() {
  if (theory().solver.can_hold({looser}, patience_) == false) return std::nullopt;
  for (const Term& size : {theory().hints(Hint::small), theory().solver.truth(true)}) {
    if (auto alone = try_for(size, Series())) return alone;
    auto counted = try_for(size, std::nullopt);
    if (!counted) continue;
    try {
      for (const Series& series : likely_series(*counted)) {
        if (auto found = try_for(size, series)) return found;
      }
    } catch (const Unsolved&) {
      if (rests_on_a_rewrite(*counted)) throw;  // otherwise a series was only easier to follow
    }
    return rests_on_a_rewrite(*counted) ? std::nullopt : counted;
  }
  return std::nullopt;
}

}  // namespace wg::analysis
