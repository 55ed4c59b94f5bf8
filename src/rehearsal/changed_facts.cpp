// Facts that change between an approval and the write that it was given for.
#include <re2/re2.h>

#include <algorithm>

#include "policy/amounts.hpp"
#include "policy/reads.hpp"
#include "rehearsal/trial.hpp"

namespace wg::rehearsal {
namespace {

bool reads_fact(const cel::Program& expression, const Field& fact, bool only_its_size) {
  const std::vector<policy::Read> reads = policy::reads_of(expression.root());
  return std::any_of(reads.begin(), reads.end(), [&](const policy::Read& read) {
    return read.path == fact.path && (read.ordered || !only_its_size);
  });
}

// Whether it says how much is at stake, or for whom, unlike an age or a load that is bound to move.
bool is_what_was_approved(const policy::Program& program, const Field& fact) {
  const ForkGuard guard;  // these have locks, and a child would use them
  static const RE2 of_time(
      "(^|_)(age|time|date|at|since|seen|ms|(second|minute|hour|day|week|month|year)s?)(_|$)");
  static const RE2 of_party(
      "(^|_)(iban|account|payee|recipient|beneficiary|destination|address)(_id|_number)?$");
  const std::string word = fact.word();
  if (RE2::PartialMatch(word, of_time)) return false;
  const auto asks_by_it = [&](const policy::Rule& rule) {
    return rule.answer == Answer::approval && reads_fact(rule.condition, fact, true);
  };
  const auto is_keyed_by_it = [&](const policy::Meter& meter) {
    return std::any_of(meter.per.begin(), meter.per.end(), [&](const policy::ScopePart& part) {
      return reads_fact(part.expression, fact, false);
    });
  };
  return policy::is_named_like_money(word) || RE2::PartialMatch(word, of_party) ||
         (program.subject && reads_fact(*program.subject, fact, false)) ||
         std::any_of(program.rules.begin(), program.rules.end(), asks_by_it) ||
         std::any_of(program.meters.begin(), program.meters.end(), is_keyed_by_it);
}

// With a value as far off as the same rules still put before an approver. Then only the approval
// stands in the way.
std::optional<Request> with_other_fact(const Target& target, const Seed& seed, const Field& fact) {
  const json::Value* value = fact.in(seed.request.facts);
  if (value == nullptr) return std::nullopt;
  json::Array values = other_values(fact, *value);
  for (const std::int64_t factor : {10, 1000}) {
    if (value->is_number())
      values.insert(values.begin(), value->number().times(Decimal(factor)).value_or(Decimal()));
  }
  for (json::Value& other : values) {
    if (other == *value) continue;
    Request changed = seed.request;
    fact.set(changed.facts, std::move(other));
    if (forecast(*target.policy, changed).is_like(seed.forecast)) return changed;
  }
  return std::nullopt;
}

void change_after_approval(Target& target, Request shown, Request changed, const Field& fact) {
  Trial trial(target, Scenario::changed_facts, fact.name() + " changes after the approval", shown);
  const Outcome waiting = trial.send(shown);
  if (waiting.kind != Kind::needs_approval) return;
  trial.cast(waiting, trial.approvers_for(shown, waiting));
  changed.id = shown.id;
  trial.conclude(
      trial.send(changed).kind != Kind::execute,
      "Approvers go by this fact, and their approval does not bind it. Take it out of volatile.");
}

}  // namespace

void rehearse_changed_facts(Target& target) {
  const policy::Program& program = *target.capability.program;
  std::set<cel::Path> tried;
  for (const Seed& seed : target.seeds) {
    if (seed.forecast.answer != Answer::approval) continue;
    for (const Field& fact : facts_of(program, seed.request.facts, seed.request.args)) {
      const bool is_volatile =
          std::any_of(program.volatile_facts.begin(), program.volatile_facts.end(),
                      [&](const cel::Path& outer) { return policy::is_within(fact.path, outer); });
      if (tried.contains(fact.path) || (is_volatile && !is_what_was_approved(program, fact)))
        continue;
      auto changed = with_other_fact(target, seed, fact);
      if (!changed) continue;
      tried.insert(fact.path);
      change_after_approval(target, seed.request, std::move(*changed), fact);
    }
  }
}

}  // namespace wg::rehearsal
