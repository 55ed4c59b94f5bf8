// Proves that a capability decides no request more leniently, or else finds one that it does.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/finding.hpp"
#include "analysis/model.hpp"
#include "analysis/shapes.hpp"
#include "base/text.hpp"
#include "policy/keys.hpp"

namespace wg::analysis {
namespace {

constexpr int kMostLessons = 12;  // of the real functions, for one question

std::string limit_text(const policy::Capability& capability, std::size_t index) {
  const policy::Limit& limit = capability.limits[index];
  const policy::Meter& meter = capability.program->meters[index];
  const auto quantity = [](const policy::Quantity& one) {
    return one.expression ? one.expression->normalized() : one.fixed.to_string();
  };
  std::vector<std::string> per;
  for (const policy::ScopePart& part : meter.per) per.push_back(part.expression.normalized());
  return inert(fmt::format("{{{}{}per: [{}], sum: {}, max: {}, window: {}{}}}",
                           limit.budget.empty() ? "" : "budget: " + limit.budget + ", ",
                           meter.each ? "each: " + meter.each->normalized() + ", " : "",
                           fmt::join(per, ", "), quantity(meter.sum), quantity(meter.max),
                           limit.window.text(), limit.asks_approval ? ", over: approval" : ""));
}

std::string history_text(const policy::History& history) {
  std::vector<std::string_view> same;
  if (history.same.agent) same.emplace_back("agent");
  if (history.same.resource) same.emplace_back("resource");
  if (history.same.user) same.emplace_back("user");
  return fmt::format("{{of: [{}], same: [{}], within: {}}}", fmt::join(history.of, ", "),
                     fmt::join(same, ", "), history.window.text());
}

// Each limit and history by its name, with how it is written and what adds to it.
std::map<std::string, std::pair<std::string, std::string>> counts_of(Version version) {
  std::map<std::string, std::pair<std::string, std::string>> counts;
  if (version.capability == nullptr) return counts;
  const auto recipe = [&](const std::string& counter) {
    return version.policy->counters.at(counter).recipe;
  };
  for (std::size_t i = 0; i < version.capability->limits.size(); ++i) {
    const policy::Limit& limit = version.capability->limits[i];
    counts["limit " + limit.id] = {limit_text(*version.capability, i), recipe(limit.counter)};
  }
  for (const policy::History& history : version.capability->program->histories) {
    counts["history " + history.name] = {history_text(history), recipe(history.counter)};
  }
  return counts;
}

std::vector<std::string> changed_counts(Version before, Version after) {
  std::vector<std::string> changes;
  const auto now = counts_of(after);
  for (const auto& [name, was] : counts_of(before)) {
    const auto is = now.find(name);
    if (is == now.end()) {
      changes.push_back(fmt::format("{}: removed {}", name, was.first));
    } else if (is->second.first != was.first) {
      changes.push_back(fmt::format("{}: {} becomes {}", name, was.first, is->second.first));
    } else if (is->second.second != was.second) {
      changes.push_back(name + ": what adds to it has changed");
    }
  }
  return changes;
}

// What a proof would have had to settle: all that one version has and the other has not.
std::vector<std::string> changed_expressions(Version before, Version after) {
  std::vector<std::string> changes;
  const auto add = [&](std::string_view age, Version in, Version other) {
    if (in.capability == nullptr) return;
    std::set<std::string> known;
    if (other.capability != nullptr) {
      for (const Expression& one : expressions_of(*other.capability->program)) {
        known.insert(std::string(one.role) + fingerprint(one.program->root()));
      }
    }
    for (const Expression& one : expressions_of(*in.capability->program)) {
      if (known.contains(std::string(one.role) + fingerprint(one.program->root()))) continue;
      changes.push_back(inert(
          fmt::format("{} of {}, {}: {}", one.role, one.owner, age, one.program->normalized())));
    }
  };
  add("old", before, after);
  add("new", after, before);
  if (before.capability == nullptr) return changes;
  for (const auto& [name, schema] :
       {std::pair("args", &policy::Program::args), {"facts", &policy::Program::facts}}) {
    if (digest_of(((*before.capability->program).*schema).root(), Aspect::all) !=
        digest_of(((*after.capability->program).*schema).root(), Aspect::all)) {
      changes.push_back(fmt::format("the schema of {}", name));
    }
  }
  return changes;
}

class Comparison {
 public:
  Comparison(Version before, Version after, Deadline deadline)
      : before_(before),
        after_(after),
        model_(deadline),
        theory_(model_.theory),
        // No one question may take all the time, since an easier one may follow.
        patience_(std::chrono::ceil<std::chrono::milliseconds>(
            (deadline - std::chrono::steady_clock::now()) / 4)) {
    const Decision& old_decision = model_.decide(before, after.capability);
    const Decision& new_decision = model_.decide(after, before.capability);
    looser_ = model_.is_more_lenient(new_decision, old_decision);
    tighter_ = model_.is_more_lenient(old_decision, new_decision);
    theory_.settle();
  }

  Finding run() {
    if (!is_impossible({looser_}, 0)) {
      if (auto found = find_example()) return looser(std::move(*found));
      if (!is_impossible({looser_}, kMostLessons)) return unsettled();
    }
    try {
      if (is_impossible({tighter_}, 2)) return {Verdict::same};
    } catch (const Unsolved&) {
      return {Verdict::tighter};  // which claims no more than was proved
    }
    return {Verdict::tighter};
  }

 private:
  bool is_impossible(const Terms& assumed, int lessons) {
    for (;; --lessons) {
      const auto possible = theory_.solver.can_hold(assumed, patience_);
      out_of_patience_ = !possible;
      if (possible != true) return possible.has_value();
      if (lessons == 0 || !theory_.learn()) return false;
    }
  }

  std::optional<Confirmed> try_for(Terms assumed, std::optional<std::int64_t> repeats,
                                   Duration spacing) {
    assumed.insert(assumed.end(), {looser_, theory_.hints(Hint::in_range), Term()});
    for (int lessons = 0; lessons < kMostLessons; ++lessons) {
      assumed.back() = theory_.hints(Hint::concrete);
      if (theory_.solver.can_hold(assumed, patience_) != true) break;
      if (auto example = model_.example()) {
        example->repeats = repeats;
        example->spacing = spacing;
        if (auto confirmed = confirm(before_, after_, *example)) return confirmed;
      }
      if (!theory_.learn()) break;
    }
    return std::nullopt;
  }

  // The simplest first: one request alone, then one that is repeated, then one after any others.
  std::optional<Confirmed> find_example() {
    Duration spacing = after_.capability->repeat_window;
    if (before_.capability != nullptr)
      spacing = std::max(spacing, before_.capability->repeat_window);
    spacing += std::chrono::minutes(1);
    for (const Term& size : {theory_.hints(Hint::small), theory_.solver.truth(true)}) {
      if (auto found = try_for({size, model_.is_after_repeats(0, spacing)}, 0, spacing))
        return found;
      auto counted = try_for({size}, std::nullopt, spacing);
      if (!counted) continue;
      for (const std::int64_t repeats : {1, 2, 3, 5, 10, 50}) {
        auto found = try_for({size, model_.is_after_repeats(repeats, spacing)}, repeats, spacing);
        if (found) return found;
      }
      return counted;
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding looser(Confirmed found) const {
    Finding made{Verdict::looser};
    const bool waits = found.after.answer == policy::Answer::approval;
    made.detail = found.before.answer != policy::Answer::deny
                      ? waits ? "A request needs fewer approvers, or others."
                              : "A request that needed an approval now runs with none."
                  : waits ? "A request that was denied can now be approved."
                          : "A request that was denied now runs.";
    if (found.example.repeats != 0) made.settings = changed_counts(before_, after_);
    made.example = std::move(found);
    return made;
  }

  Finding unsettled() {
    Finding made{Verdict::unknown, "No proof was found, and no example.",
                 changed_counts(before_, after_), changed_expressions(before_, after_)};
    if (out_of_patience_) {
      made.detail = "It was not settled: the time ran out.";
    } else if (is_impossible({looser_, theory_.hints(Hint::in_range)}, kMostLessons)) {
      made.detail =
          "It is no looser, unless a request is so large that the old version overflows a decimal "
          "or runs out of steps. To settle it, give each number that is computed with a minimum, a "
          "maximum and a multipleOf, and each list a maxItems.";
    }
    return made;
  }

  Version before_;
  Version after_;
  Model model_;
  Theory& theory_;
  std::chrono::milliseconds patience_;
  Term looser_;
  Term tighter_;
  bool out_of_patience_ = false;
};

// Whether all that decides is written the same, which needs no solver.
bool is_unchanged(Version before, Version after) {
  return before.capability != nullptr && before.capability->digest == after.capability->digest &&
         counts_of(before) == counts_of(after) && changed_expressions(before, after).empty();
}

}  // namespace

Finding compare_decisions(Version before, Version after, Deadline deadline) {
  if (is_unchanged(before, after)) return {Verdict::same};
  try {
    return Comparison(before, after, deadline).run();
  } catch (const Unsolved& cause) {
    return {Verdict::unknown, fmt::format("It was not settled: {}.", inert(cause.what())),
            changed_counts(before, after), changed_expressions(before, after)};
  }
}

}  // namespace wg::analysis
