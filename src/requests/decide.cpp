#include "gate/decide.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "gate/closures.hpp"
#include "gate/counters.hpp"
#include "gate/decision.hpp"
#include "gate/gate.hpp"
#include "gate/terms.hpp"
#include "json/canonical.hpp"

namespace wg::gate {
namespace {

void check_same_gate(const Gate& gate, const Verified& request) {
  if (request.gate_id() != gate.identity().id) {
    fail(Fault::invalid, "the request was verified by another gate");
  }
}

Tag sameness_of(const Gate& gate, const policy::Capability& capability, const json::Value& args) {
  std::string text;
  for (const json::Member& arg : args.object()) {
    const auto& names = capability.same_when;
    if (names && std::find(names->begin(), names->end(), arg.name) == names->end()) continue;
    json::append_quoted(text, arg.name);
    json::append_canonical(text, arg.value);
  }
  return gate.secret().tag({"same", capability.name, text});
}

// One call of `decide`. The constructor does all that needs no store, before the caller's turn.
class Decider {
 public:
  Decider(Gate& gate, const Verified& request, json::Value facts)
      : gate_(gate),
        request_(request),
        submission_(request.submission()),
        capability_(request.capability()),
        draft_(gate, submission_, assess(policy::conform_facts(capability_, std::move(facts)))) {
    binding_.intent = submission_.intent;
    binding_.issued = submission_.envelope.issued;
    if (capability_.effect == policy::Effect::write) {
      binding_.target = {submission_.resource,
                         sameness_of(gate, capability_, submission_.envelope.args())};
    }
    name_counters();
  }

  [[nodiscard]] std::vector<std::string> row_keys() const {
    std::vector<std::string> keys = submission_.row_keys();
    if (binding_.is_write()) keys.push_back(row_key::twins(binding_));
    for (const Charge& charge : binding_.charges) keys.push_back(row_key::counter(charge.counter));
    return keys;
  }

  Outcome run(Ledger& ledger) {
    const Standing standing(ledger, submission_);
    if (auto stop = screen(gate_, submission_, standing, ledger.now)) {
      return stop_with(ledger, standing, std::move(*stop));
    }
    // The facts were loaded for another policy's schema.
    if (standing.policy->digest != request_.submission().conforms_to->digest) {
      return busy(submission_.name);
    }
    if (const auto earlier = find_duplicate(ledger)) {
      draft_.body.set("duplicate_of", *earlier);
      return stop_with(
          ledger, standing,
          {Stop::Type::denial,
           {{"duplicate", "", fmt::format("This repeats the request {}.", *earlier)}}});
    }
    if (is_stale(standing)) return busy(submission_.name);

    policy::Verdict verdict = policy::judge(capability_, assessment_, read_totals(ledger));
    if (verdict.answer == policy::Answer::deny) {
      const auto type = verdict.will_clear ? Stop::Type::delay : Stop::Type::denial;
      return stop_with(ledger, standing, {type, std::move(verdict.reasons)});
    }
    Outcome outcome{.request = request_name(submission_.name),
                    .reasons = std::move(verdict.reasons),
                    .policy = standing.policy->label()};
    if (verdict.answer == policy::Answer::approval && !is_approved(ledger, standing, outcome)) {
      return wait(ledger, standing, std::move(outcome), State::waiting);
    }
    if (!capability_.executor.empty() && submission_.executor_key.empty()) {
      return wait(ledger, standing, std::move(outcome), State::queued);
    }
    return start(ledger, standing, std::move(outcome));
  }

  // Once `run` has started a write, and that is durable.
  void remember_start(const Outcome& outcome) {
    if (!start_) return;
    start_->intent = submission_.intent;
    start_->intent_digest = to_hex(submission_.intent_digest.view());
    start_->target = std::move(binding_.target);
    start_->policy = outcome.policy;
    start_->executor = capability_.executor;
    gate_.starts().add(submission_.name, std::move(*start_));
  }

 private:
  Grounds assess(json::Value facts) {
    const envelope::Request& claims = submission_.envelope;
    const Time now = gate_.clock().now();
    assessment_ = policy::assess(
        capability_, {claims.args(), facts, submission_.user, claims.agent, claims.resource, now});
    Grounds grounds{.subject = assessment_.subject};
    grounds.evidence.set("facts", std::move(facts));
    grounds.evidence.set("now", format_time(now));
    grounds.evidence.set("revision", request_.revision());
    return grounds;
  }

  // Limits that count the same thing share a counter, which is charged once.
  void name_counters() {
    const std::vector<policy::Demand>& demands = assessment_.demands;
    for (auto demand = demands.begin(); demand != demands.end(); ++demand) {
      const auto twin = std::find_if(demands.begin(), demand, [&](const policy::Demand& other) {
        return other.limit->counter == demand->limit->counter && other.scope == demand->scope;
      });
      if (twin != demand) {
        counters_.push_back(counters_[twin - demands.begin()]);
        continue;
      }
      counters_.push_back(counter_name(gate_.secret(), *demand));
      binding_.charges.push_back({counters_.back(), demand->amount});
    }
  }

  Outcome stop_with(Ledger& ledger, const Standing& standing, Stop stop) {
    return settle(ledger, submission_, standing, std::move(stop), std::move(draft_));
  }

  [[nodiscard]] std::optional<std::string> find_duplicate(const View& view) const {
    if (!binding_.is_write()) return std::nullopt;
    const auto twins = get_row<TwinsRow>(view.rows, row_key::twins(binding_));
    for (const Tag& other : twins.open) {
      if (other == submission_.name) continue;
      const RequestRow row = require_request(view.rows, other);
      if (!row.is_pending() || !row.is_overdue(view.now)) return request_name(other);
    }
    if (twins.done_at != Time() && view.now < twins.done_at + capability_.repeat_window) {
      return request_name(twins.done);
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_stale(const Standing& standing) const {
    // A clock that went back says nothing of the facts' age.
    const Duration age = gate_.clock().now() - submission_.received;
    return age >= kFactsLife || age < -std::chrono::seconds(1) ||
           standing.resource.revision != request_.revision() ||
           (binding_.is_write() && standing.resource.holds > 0);
  }

  std::vector<Decimal> read_totals(const View& view) {
    std::vector<Decimal> totals;
    std::vector<json::Member> shown;
    for (const policy::Demand& demand : assessment_.demands) {
      totals.push_back(limit_total(view.rows, counters_[totals.size()], *demand.limit, view.now));
      shown.push_back({demand.limit->id, totals.back()});
    }
    draft_.evidence.set("totals", json::Object(std::move(shown)));
    return totals;
  }

  bool is_approved(const View& view, const Standing& standing, const Outcome& outcome) {
    const Terms terms{outcome.request, submission_.intent_digest, standing.policy->digest,
                      request_.revision(), outcome.reasons};
    binding_.terms = {terms.tag(gate_)};
    if (!standing.row || standing.row->binding.terms != binding_.terms) return false;
    json::Array approvals;
    for (const Record& approval : standing_approvals(view, *standing.row)) {
      approvals.emplace_back(approval.index);
    }
    if (std::ssize(approvals) < capability_.approvers.count) return false;
    draft_.body.set("approvals", std::move(approvals));
    return true;
  }

  Outcome wait(Ledger& ledger, const Standing& standing, Outcome outcome, State state) {
    const RequestRow* pending =
        standing.row && standing.row->is_pending() ? &*standing.row : nullptr;
    if (pending == nullptr && !has_room_to_wait(ledger)) {
      return stop_with(
          ledger, standing,
          {Stop::Type::denial,
           {{"limit", "max_waiting", "Too many of this agent's requests are waiting."}}});
    }
    outcome.kind = state == State::waiting ? Kind::needs_approval : Kind::queued;
    if (!binding_.terms.empty()) {
      // Asking again does not start the clock again.
      outcome.deadline = pending != nullptr && pending->deadline != Time()
                             ? pending->deadline
                             : ledger.now + capability_.approvers.expires;
    }
    if (pending == nullptr || pending->state != state || pending->binding.terms != binding_.terms) {
      record(ledger, standing, outcome, state);
    }
    return outcome;
  }

  bool has_room_to_wait(Ledger& ledger) const {
    const std::string key = row_key::pending_count(submission_.envelope.agent, capability_.name);
    const auto has_room = [&] {
      return get_row<std::int64_t>(ledger.rows, key) < capability_.approvers.max_waiting;
    };
    if (!has_room()) record_oldest_lapse(ledger, submission_.envelope.agent, capability_.name);
    return has_room();
  }

  Outcome start(Ledger& ledger, const Standing& standing, Outcome outcome) {
    outcome.kind = Kind::execute;
    outcome.deadline = ledger.now + capability_.lease;
    if (binding_.is_write()) start_ = {.record = ledger.head.size, .labels = draft_.labels};
    record(ledger, standing, outcome, binding_.is_write() ? State::running : State::read);
    return outcome;
  }

  void record(Ledger& ledger, const Standing& standing, const Outcome& outcome, State state) {
    if (standing.row) binding_.issued = std::max(binding_.issued, standing.row->binding.issued);
    if (!capability_.executor.empty()) draft_.body.set("executor", capability_.executor);
    record_decision(ledger, submission_, standing, std::move(draft_), outcome, state, &binding_);
  }

  Gate& gate_;
  const Verified& request_;
  Submission submission_;
  const policy::Capability& capability_;
  policy::Assessment assessment_;
  DecisionDraft draft_;
  Binding binding_;
  std::vector<CounterName> counters_;  // one for each demand
  std::optional<Start> start_;
};

}  // namespace

Outcome decide(Gate& gate, const Verified& request, json::Value facts) {
  const ForkGuard guard;
  check_same_gate(gate, request);
  Decider decider(gate, request, std::move(facts));
  Outcome outcome;
  gate.write([&](Ledger& ledger) { outcome = decider.run(ledger); }, decider.row_keys());
  decider.remember_start(outcome);
  if (outcome.kind == Kind::execute) outcome.args = request.submission().envelope.args();
  return outcome;
}

Outcome refuse(Gate& gate, const Verified& request, std::string_view message) {
  check_same_gate(gate, request);
  Submission submission = request.submission();
  const Stop refusal{
      Stop::Type::denial,
      {{"refused", "", std::string(message.empty() ? "The API refused." : message)}}};
  Outcome outcome;
  gate.write(
      [&](Ledger& ledger) {
        const Standing standing(ledger, submission);
        outcome = settle(ledger, submission, standing,
                         screen(gate, submission, standing, ledger.now).value_or(refusal),
                         {gate, submission});
      },
      submission.row_keys());
  return outcome;
}

}  // namespace wg::gate
