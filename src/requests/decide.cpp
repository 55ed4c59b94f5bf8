#include "requests/decide.hpp"

#include "requests/closures.hpp"
#include "requests/decision.hpp"
#include "requests/duplicates.hpp"
#include "requests/freeze.hpp"
#include "requests/markers.hpp"
#include "requests/progress.hpp"

namespace wg::requests {
namespace {

void check_same_gate(const Ledger& ledger, const Verified& request) {
  if (request.gate_id() != ledger.identity().id) {
    fail(Fault::invalid, "the request was verified by another gate");
  }
}

// The write that a refused request repeats, which may be why it is refused: a deletion leaves
// nothing to load facts of. A host also refuses what a user may not see, so it is never another's.
std::optional<Earlier> own_earlier_write(const View& view, const Submission& submission,
                                         const StoredState& stored) {
  const bool is_open = stored.row && stored.row->is_open();
  if (is_open || stored.capability->effect != policy::Effect::write) return std::nullopt;
  auto earlier = find_same_write(view, stored.name, submission.target, *stored.capability).repeats;
  if (earlier && !has_same_sender(view, *earlier, submission.envelope)) earlier.reset();
  return earlier;
}

// What stays the same however often the transaction of one `decide` is run. It is worked out before
// the caller's turn, unless the rules read history.
struct Assessed {
  policy::Assessment assessment;
  std::vector<ledger::Charge> charges;
  std::vector<ledger::CounterName> counters;  // one for each demand

  Assessed(const crypto::Secret& secret, const Verified& request, const policy::Inputs& inputs)
      : assessment(policy::assess(request.capability(), inputs)) {
    const ledger::ActivePolicy& active = *request.submission().conforms_to;
    charges = keyed_charges(secret, active, assessment.counts);
    // Most demands are for what is counted, in the same order, and keyed digests take time.
    std::size_t next = 0;
    for (const policy::Demand& demand : assessment.demands) {
      const bool known = next < charges.size() &&
                         assessment.counts[next].counter == demand.limit->counter &&
                         assessment.counts[next].scope == demand.scope;
      counters.push_back(known ? charges[next++].counter
                               : active.counter_name(secret, demand.limit->counter, demand.scope));
    }
  }
};

// One call of `decide`.
struct Call {
  Call(const Ledger& ledger, const Verified& verified, json::Value checked_facts)
      : request(verified),
        submission(verified.submission()),
        facts(std::move(checked_facts)),
        now(ledger.clock().now()) {
    if (verified.is_again()) return;
    lookups = policy::history_of(verified.capability(), inputs(nullptr));
    if (lookups.empty()) assessed.emplace(ledger.secret(), request, inputs(nullptr));
    if (const auto& writ = submission.envelope.writ) {
      of_writ = writ_charges(ledger.secret(), *writ, verified.capability().name,
                             submission.of_writ.demands);
    }
  }

  [[nodiscard]] policy::Inputs inputs(const json::Value* history) const {
    const Submission& verified = request.submission();
    return {verified.args(),
            facts,
            verified.user,
            verified.envelope.agent,
            verified.resource,
            now,
            request.tenant(),
            history,
            policy::task_of(verified.envelope.writ.get())};
  }

  const Verified& request;
  Submission submission;
  const json::Value facts;
  const Time now;
  std::vector<policy::Lookup> lookups;
  std::optional<Assessed> assessed;
  std::vector<ledger::Charge> of_writ;  // one for each of the writ's demands

  Marker marker = Marker::none;
  bool lapses_recorded = false;
  // Left by the transaction's last run.
  bool wants_lapses = false;
  bool has_lost_row = false;
  std::optional<Start> start;
  Time restored_at;
};

// One run of the transaction that decides.
class Decider {
 public:
  Decider(Writer& writer, Starts& starts, Call& call)
      : writer_(writer),
        starts_(starts),
        call_(call),
        submission_(call.submission),
        capability_(call.request.capability()),
        is_write_(capability_.effect == policy::Effect::write),
        stored_(writer, submission_) {
    call.start.reset();
    call.wants_lapses = call.has_lost_row = false;
    call.restored_at = stored_.control.restored_at;
    grounds_.evidence.facts = call.facts;
    grounds_.evidence.now = call.now;
    grounds_.evidence.revision = call.request.revision();
    if (call.assessed) grounds_.evidence.subject = call.assessed->assessment.subject;
  }

  Outcome run() {
    if (auto stop = screen(writer_.ledger, submission_, stored_, writer_.now)) {
      return stop_with(std::move(*stop));
    }
    // The facts were loaded for another policy's schema, or for another request.
    if (stored_.active != call_.request.submission().conforms_to ||
        stored_.name != call_.request.name() || is_frozen()) {
      return busy(stored_.name);
    }
    if (stored_.may_attempt_again) return attempt_again();
    if (call_.request.is_again()) return busy(stored_.name);  // it has no facts to be judged on
    if (is_write_ && !stored_.row && starts_.has_started(stored_.name, call_.restored_at)) {
      return lose_track();
    }
    if (!call_.lookups.empty()) assess_with_history();
    if (auto outcome = check_duplicate()) return std::move(*outcome);
    if (auto outcome = check_resources()) return std::move(*outcome);
    if (auto outcome = check_writ_counts()) return std::move(*outcome);

    policy::Verdict verdict = policy::judge(capability_, assessed().assessment, read_totals());
    if (verdict.otherwise) {
      grounds_.body.otherwise = static_cast<records::Otherwise>(*verdict.otherwise);
    }
    if (verdict.answer == policy::Answer::deny) return deny(std::move(verdict));

    Outcome outcome{.request = request_name(stored_.name),
                    .reasons = std::move(verdict.reasons),
                    .policy = stored_.active->policy->label()};
    if (verdict.answer == policy::Answer::approval && !is_approved(outcome)) {
      return wait(std::move(outcome), State::waiting);
    }
    if (!capability_.executor.empty() && submission_.executor_key.empty()) {
      return wait(std::move(outcome), State::queued);
    }
    return start(std::move(outcome));
  }

 private:
  [[nodiscard]] const Assessed& assessed() const { return *call_.assessed; }
  [[nodiscard]] policy::Inputs inputs() const {
    const auto& history = grounds_.evidence.history;
    return call_.inputs(history ? &*history : nullptr);
  }

  Outcome stop_with(Stop stop) {
    return settle(writer_, submission_, stored_, std::move(stop), std::move(grounds_));
  }

  // For a request that has started before, and has no row. The commit checks that it has none.
  Outcome lose_track() {
    call_.has_lost_row = true;
    return busy(stored_.name);
  }

  bool is_frozen() {
    writer_.draft.presume_absent({std::string(kFreezeKey)});
    return get_row<Freeze>(writer_.rows, kFreezeKey).holds(writer_.clock);
  }

  // A lapsed request keeps its place and its charges until it has its record.
  bool waits_for_lapses() {
    call_.wants_lapses = !call_.lapses_recorded && has_lapses(writer_);
    return call_.wants_lapses;
  }

  void assess_with_history() {
    std::vector<json::Member> counts;
    for (const policy::Lookup& lookup : call_.lookups) {
      const auto counter =
          stored_.active->counter_name(writer_.secret(), lookup.counter, lookup.scope);
      const auto since = lookup.window.since(writer_.now);
      const Sum count = ledger::exact_total(writer_, counter, since) - own(counter, since);
      counts.push_back({lookup.name, count.rounded_up()});
    }
    grounds_.evidence.history = json::Object(std::move(counts));
    call_.assessed.emplace(writer_.secret(), call_.request, inputs());
    grounds_.evidence.subject = assessed().assessment.subject;
  }

  [[nodiscard]] Decimal own(const ledger::CounterName& counter, std::optional<Time> since) const {
    return stored_.row ? own_charge(writer_, stored_.name, *stored_.row, counter, since)
                       : Decimal();
  }

  std::optional<Outcome> check_duplicate() {
    if (!is_write_) return std::nullopt;
    writer_.draft.presume_absent({row_key::same_writes(submission_.target)});
    SameWrite same = find_same_write(writer_, stored_.name, submission_.target, capability_);
    grounds_.evidence.declined_before = std::move(same.declined);
    if (!same.repeats) return std::nullopt;
    // Its marker will say whether there is anything to repeat.
    if (const Tag first = parse_request_name(same.repeats->request);
        same.repeats->state == "in_doubt" && require_request(writer_.rows, first).open->marked) {
      return held_by_doubt(first);
    }
    grounds_.body.duplicate_of = same.repeats->request;
    Outcome outcome = stop_with({Stop::Type::denial, {duplicate_reason(*same.repeats)}});
    outcome.earlier = std::move(same.repeats);
    return outcome;
  }

  std::optional<Outcome> check_resources() {
    const std::vector<Tag>& resources = submission_.target.resources;
    std::uint64_t revision = 0;
    bool held = false;
    for (const Tag& resource : resources) {
      const auto row = get_row<ledger::ResourceRow>(writer_.rows, row_key::resource(resource));
      revision += row.revision;
      if (!stored_.row && row.latest && row.latest->request == stored_.name) return lose_track();
      held = held || (is_write_ && !row.holders.empty());
    }
    if (const auto doubt = held ? doubt_holding(writer_, resources, stored_.name) : std::nullopt) {
      return held_by_doubt(*doubt);
    }
    // A clock that went back says nothing of the facts' age.
    const Duration age = writer_.ledger.clock().now() - submission_.received;
    const bool stale = age >= kFactsLife || age < -std::chrono::seconds(1);
    if (held || stale || revision != call_.request.revision()) return busy(stored_.name);
    return std::nullopt;
  }

  Outcome held_by_doubt(const Tag& doubt) {
    Outcome outcome = busy(stored_.name);
    outcome.held = Hold{request_name(doubt)};
    const RequestRow row = require_request(writer_.rows, doubt);
    const bool ends_by_itself =
        row.open->marked ||
        may_attempt_again(writer_, row, stored_.active->policy->find(row.open->capability));
    if (!ends_by_itself) outcome.retry_after.reset();
    outcome.reasons = {
        {"held_by_doubt", "",
         fmt::format("Nothing ran. The earlier write {} on this resource is in doubt, and {}",
                     outcome.held->by,
                     ends_by_itself ? "will be settled first."
                                    : "a person must resolve it first. Do not retry until then.")}};
    return outcome;
  }

  std::optional<Outcome> check_writ_counts() {
    for (std::size_t i = 0; i < call_.of_writ.size(); ++i) {
      const policy::WritDemand& demand = submission_.of_writ.demands[i];
      const ledger::CounterName& counter = call_.of_writ[i].counter;
      const Sum mine = own(counter, std::nullopt);
      const Sum most = Sum(demand.max) - demand.amount + mine;
      const Sum used = ledger::bounded_number(writer_, ledger::charged_key(counter), most);
      if (used <= most) continue;
      if (waits_for_lapses()) return busy(stored_.name);
      return stop_with(writ_denial(submission_, stored_, demand.spent(used - mine)));
    }
    return std::nullopt;
  }

  std::vector<Decimal> read_totals() {
    std::vector<Decimal> totals;
    std::vector<json::Member> shown;
    for (const policy::Demand& demand : assessed().assessment.demands) {
      const policy::Window& window = demand.limit->window;
      ledger::Reading reading{demand.name, assessed().counters[totals.size()],
                              window.since(writer_.now)};
      reading.own = own(reading.counter, reading.since);
      totals.push_back(
          ledger::bounded_total(writer_, reading, window, Sum(demand.max) - demand.amount)
              .rounded_up());
      shown.push_back({demand.name, totals.back()});
      if (writer_.draft.is_shared()) grounds_.readings.push_back(std::move(reading));
      if (policy::is_over(demand, totals.back())) over_.push_back(totals.size() - 1);
    }
    grounds_.evidence.totals = json::Object(std::move(shown));
    return totals;
  }

  Outcome deny(policy::Verdict verdict) {
    if (!over_.empty() && waits_for_lapses()) return busy(stored_.name);
    // A trial's id that is sent again has been counted already.
    if (verdict.otherwise == policy::Answer::allow && !(stored_.row && stored_.row->counted)) {
      grounds_.tried = assessed().charges;
    }
    const bool stays = verdict.will_clear && stored_.is_pending();
    Outcome outcome = stop_with(
        {verdict.will_clear ? Stop::Type::delay : Stop::Type::denial, std::move(verdict.reasons)});
    if (!stays) return outcome;
    for (const std::size_t i : over_) {
      const policy::Demand& demand = assessed().assessment.demands[i];
      if (demand.limit->asks_approval) continue;
      const Hold hold{demand.limit->id, clears_at(writer_, demand, assessed().counters[i])};
      if (!outcome.held || hold.until > outcome.held->until) outcome.held = hold;
    }
    if (outcome.held && outcome.held->until) {
      outcome.retry_after =
          std::chrono::ceil<std::chrono::seconds>(*outcome.held->until - writer_.now).count();
    }
    return outcome;
  }

  bool is_approved(Outcome& outcome) {
    if (!stored_.row) return false;
    const auto round = approvals::Round::of(writer_, stored_.name, *stored_.row);
    if (!round) return false;
    outcome.changed = round->changes(capability_, inputs(), assessed().assessment, outcome.reasons);
    grounds_.evidence.changed = outcome.changed;
    if (!outcome.changed.empty()) return false;
    grounds_.body.asked = round->asked().index;
    grounds_.body.approvals = round->meeting(policy::requirements_of(capability_, outcome.reasons));
    return !grounds_.body.approvals.empty();
  }

  Outcome wait(Outcome outcome, State state) {
    const RequestRow* pending = stored_.is_pending() ? &*stored_.row : nullptr;
    const std::vector<Cap> caps =
        caps_of(writer_.secret(), capability_, state, stored_.tenant, submission_.envelope.agent,
                submission_.user, submission_.resource);
    if (const auto full = pending == nullptr ? find_full_cap(state, caps) : std::nullopt) {
      if (waits_for_lapses()) return busy(stored_.name);
      return stop_with({Stop::Type::denial, {*full}});
    }
    outcome.kind = state == State::waiting ? Kind::needs_approval : Kind::queued;
    // Asking again does not start the clock again.
    outcome.deadline = pending != nullptr && pending->open->deadline
                           ? pending->open->deadline
                           : writer_.now + capability_.approvers.expires;
    // One from before the policy had tenants is logged again, so that its tenant's approvers see
    // it.
    if (pending != nullptr && pending->state == state &&
        (pending->tenant || stored_.tenant.empty())) {
      if (state == State::queued || grounds_.body.asked) return outcome;
      const std::string user = submission_.user ? submission_.user->id : "";
      if (!admit_asking_again(writer_, submission_.envelope.agent, user,
                              record_size(submission_, grounds_))) {
        outcome.retry_after = 10;
        return outcome;
      }
    }
    Binding binding;
    for (const Cap& cap : caps) binding.caps.push_back(cap.name);
    record(outcome, state, std::move(binding));
    return outcome;
  }

  std::optional<Reason> find_full_cap(State state, const std::vector<Cap>& caps) {
    const auto reason = [&](std::string_view rule, std::string_view whose) {
      return Reason{"limit", std::string(rule),
                    fmt::format("Too many of {} are {}.", whose, name_of(state))};
    };
    for (const Cap& cap : caps) {
      if (cap.most < capability_.approvers.max_waiting &&
          !ledger::is_below(writer_, row_key::cap(cap.name), cap.most)) {
        return reason(cap.rule, cap.whose);
      }
    }
    const std::string all =
        row_key::pending_count(state, submission_.envelope.agent, capability_.name);
    if (ledger::is_below(writer_, all, capability_.approvers.max_waiting)) return std::nullopt;
    return reason("max_waiting", "this agent's requests");
  }

  Outcome start(Outcome outcome) {
    outcome.kind = Kind::execute;
    outcome.deadline = writer_.now + capability_.lease;
    outcome.args = submission_.args();
    grounds_.body.marked = is_write_ && call_.marker == Marker::written;
    if (grounds_.body.marked) {
      outcome.marker =
          attempt_number(stored_.row ? stored_.row->next_attempt(writer_.now) : writer_.now);
    }
    std::string labels = record(outcome, is_write_ ? State::running : State::read, {});
    if (is_write_) {
      call_.start = {.steps = stored_.row ? stored_.row->steps + 1 : 1,
                     .intent = submission_.intent,
                     .intent_digest = submission_.intent_digest,
                     .policy = outcome.policy,
                     .executor = capability_.executor,
                     .labels = std::move(labels)};
    }
    return outcome;
  }

  std::string record(const Outcome& outcome, State state, Binding binding) {
    binding.issued = std::max(submission_.envelope.issued, stored_.row ? stored_.row->issued : 0);
    if (is_write_) binding.targets = {submission_.target};
    binding.charges = assessed().charges;
    binding.charges.insert(binding.charges.end(), call_.of_writ.begin(), call_.of_writ.end());
    grounds_.body.executor = capability_.executor;
    return record_decision(writer_, submission_, stored_, std::move(grounds_), outcome, state,
                           std::move(binding));
  }

  // It was judged when it started, and runs with the arguments that it had then.
  Outcome attempt_again() {
    const RequestRow& row = *stored_.row;
    const Record decision = writer_.record(writer_.records_of(stored_.name, row).decided);
    auto logged = records::LoggedRequest::of(decision);
    const auto policy = writer_.policy(records::policy_of(decision));
    const policy::Capability& judged_by = *policy->find(decision.capability);
    // The provider was sent a key only if the policy of that day said so.
    if (!logged || !may_attempt_again(writer_, row, &judged_by) ||
        row.executor != capability_.executor) {
      return describe(writer_, stored_.name, row);
    }
    logged->fill_defaults(judged_by);

    const records::Attempt attempt{row.open->attempts + 1, writer_.now + capability_.lease,
                                   submission_.executor_key};
    writer_.append_to(stored_.name, row, {attempt},
                      {records::to_members(records::Attempt::Evidence{submission_.claim})});
    return {.kind = Kind::execute,
            .request = request_name(stored_.name),
            .policy = policy->label(),
            .args = std::move(logged->args),
            .deadline = attempt.deadline,
            .attempt = attempt.attempt};
  }

  Writer& writer_;
  Starts& starts_;
  Call& call_;
  Submission& submission_;
  const policy::Capability& capability_;
  const bool is_write_;
  const StoredState stored_;
  Grounds grounds_;
  std::vector<std::size_t> over_;  // the demands that pass their limits
};

}  // namespace

Outcome decide(Ledger& ledger, Starts& starts, const Verified& request, json::Value facts,
               const std::vector<json::Repair>& repairs, Marker marker) {
  const ForkGuard guard;
  check_same_gate(ledger, request);
  Call call(ledger, request,
            request.is_again() ? json::Value()
                               : policy::conform_facts(request.capability(), std::move(facts),
                                                       Origin::fresh, repairs));
  call.marker = marker;
  ledger.checkpoints().require_place();

  Outcome outcome;
  const auto run = [&](Writer& writer) { outcome = Decider(writer, starts, call).run(); };
  ledger.write(std::ref(run));
  if (call.wants_lapses) {
    record_lapses(ledger);
    call.lapses_recorded = true;
    ledger.write(std::ref(run));
  }
  if (call.has_lost_row) {
    fail(Fault::store,
         "the store was edited: it has no row for {}, which has run. It does not run again. Run "
         "`writgate log verify`",
         request_name(request.name()));
  }
  if (call.start) starts.add(request.name(), call.restored_at, std::move(*call.start));
  return outcome;
}

Outcome refuse(Ledger& ledger, const Verified& request, std::string_view message) {
  check_same_gate(ledger, request);
  Submission submission = request.submission();
  const Stop refusal{
      Stop::Type::denial,
      {{"refused", "", std::string(message.empty() ? "The API refused." : message)}}};
  Outcome outcome;
  ledger.write([&](Writer& writer) {
    const StoredState stored(writer, submission);
    if (auto stop = screen(ledger, submission, stored, writer.now)) {
      outcome = settle(writer, submission, stored, std::move(*stop));
      return;
    }
    Grounds grounds;
    std::optional<Earlier> earlier = own_earlier_write(writer, submission, stored);
    if (earlier) grounds.body.duplicate_of = earlier->request;
    outcome = settle(writer, submission, stored, refusal, std::move(grounds));
    if (earlier) outcome.earlier = std::move(earlier);
  });
  return outcome;
}

}  // namespace wg::requests
