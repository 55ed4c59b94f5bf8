// Proves that a capability decides no request more leniently, or else finds one that it does.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/comparison.hpp"
#include "analysis/finding.hpp"
#include "analysis/shapes.hpp"
#include "base/text.hpp"
#include "policy/keys.hpp"

namespace wg::analysis {
namespace {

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
  if (history.same.writ) same.emplace_back("writ");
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

Finding looser(Version before, Version after, Confirmed found) {
  Finding made{Verdict::looser};
  const bool waits = found.after.answer == policy::Answer::approval;
  if (found.before.answer == policy::Answer::deny) {
    made.detail = waits ? "A request that was denied can now be approved."
                        : "A request that was denied now runs.";
  } else {
    made.detail = waits ? "A request needs fewer approvers, or others."
                        : "A request that needed an approval now runs with none.";
  }
  const std::optional<Series>& series = found.example.series;
  if (!series || series->repeats > 0) made.settings = changed_counts(before, after);
  made.example = std::move(found);
  return made;
}

Finding unsettled(Version before, Version after, std::string detail) {
  return {Verdict::unknown, std::move(detail), changed_counts(before, after),
          changed_expressions(before, after)};
}

// Examples come first, since a solver is slow to find one among all that a proof must allow for.
Finding settle(Version before, Version after, Deadline deadline) {
  Comparison search(Purpose::example, before, after, deadline);
  if (auto found = search.find_example()) return looser(before, after, std::move(*found));

  Comparison proof(Purpose::proof, before, after, deadline);
  const auto possible = proof.can_hold({proof.looser});
  if (!possible) throw Unsolved("the time ran out");
  if (*possible) {
    const bool only_out_of_range =
        proof.can_hold({proof.looser, proof.theory().hints(Hint::in_range)}) == false;
    return unsettled(before, after,
                     only_out_of_range
                         ? "It is no looser, unless a request overflows a decimal or runs out of "
                           "steps under the old version. To settle it, give each number that is "
                           "computed with a minimum, a maximum and a multipleOf, and each list a "
                           "maxItems."
                         : "No proof was found, and no example.");
  }
  try {
    const bool same =
        search.can_hold({search.tighter}) == false && proof.can_hold({proof.tighter}) == false;
    return {same ? Verdict::same : Verdict::tighter};
  } catch (const Unsolved&) {
    return {Verdict::tighter};  // which claims no more than was proved
  }
}

// Whether all that decides is written the same, which needs no solver.
bool is_unchanged(Version before, Version after) {
  return before.capability != nullptr && before.capability->digest == after.capability->digest &&
         counts_of(before) == counts_of(after) && changed_expressions(before, after).empty();
}

}  // namespace

Finding compare_decisions(Version before, Version after, Deadline deadline) {
  if (is_unchanged(before, after)) return {Verdict::same};
  try {
    return settle(before, after, deadline);
  } catch (const Unsolved& cause) {
    return unsettled(before, after, fmt::format("It was not settled: {}.", inert(cause.what())));
  }
}

}  // namespace wg::analysis
