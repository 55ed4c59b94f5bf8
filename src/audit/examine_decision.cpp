#include "audit/examiner.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxDifferingListed = 100;

void note_difference(OtherEvaluators& others, std::uint64_t index) {
  if (others.differing_count++ < kMaxDifferingListed) others.differing.push_back(index);
}

// As envelope::Request::intent, for claims that nobody signed.
Digest intent_of_claims(const json::Value& claims) {
  json::Object intent;
  for (const char* name : {"args", "aud", "capability", "iss", "resource", "sub"}) {
    if (const json::Value* claim = claims.find(name)) intent.set(name, *claim);
  }
  return crypto::sha256(json::canonical(intent));
}

}  // namespace

void Examiner::check_decision(const records::Decision& decision) {
  const bool rejected = decision.outcome == records::Kind::rejected;
  check_outcome(decision);
  if (!record_.evidence_hash) {
    insist(rejected && record_.agent.empty() && decision.key.empty(), "it names no evidence");
    return;
  }
  insist(decision.evaluator ? *decision.evaluator > 1 : is_first_format(),
         "it names no evaluator that its log's format has");
  const Registry::Key& key = context_.registry.key(decision.key);
  insist(key.role == records::Role::agent && key.owner == record_.agent,
         "its key is not its agent's");
  // A retired key may still ask after a request that it made before.
  insist(rejected || key.state == records::KeyState::live ||
             (key.state == records::KeyState::retired && record_.after),
         "its key was not live");
  if (record_.evidence) check_envelope(decision);
  if (rejected) return;

  const policy::Policy& policy = *context_.registry.active(decision.policy).policy;
  if (record_.evidence) {
    const Judged& judged = examined_.judged.get();
    insist(record_.capability.empty() == (policy.find(judged.request.capability) == nullptr),
           "its capability is not its envelope's");
    check_ruling(decision, judged);
    if (context_.ledger != nullptr) {
      check_keyed_parts(decision, judged);
    } else if (record_.request) {
      check_one_name(judged.request, policy);
    }
  }
  if (decision.outcome != records::Kind::denied) {
    check_going_on(decision, policy);
  } else if (record_.state && row_ && row_->is_pending()) {
    context_.rows.remove(notes_key());
  }
}

void Examiner::check_outcome(const records::Decision& decision) {
  using records::Kind;
  const std::optional<State> state = record_.state;
  const Kind outcome = decision.outcome;
  const bool fits = outcome == Kind::execute ? state == State::running || state == State::read
                    : outcome == Kind::needs_approval ? state == State::waiting
                    : outcome == Kind::queued         ? state == State::queued
                    : outcome == Kind::denied         ? state == State::denied || !state
                                              : outcome == Kind::rejected && !record_.request;
  insist(fits && state.has_value() == (binding_ != nullptr) && (!state || record_.request),
         "its outcome does not fit its state");
  insist(!state || !row_ || row_->is_pending() || row_->state == State::denied ||
             row_->state == State::read,
         "it decides a request that had already started, or that a person had ended");
}

void Examiner::check_envelope(const records::Decision& decision) {
  const envelope::Request& claims = examined_.envelope.get();
  ++context_.signatures;
  insist(claims.agent == record_.agent, "its agent is not its envelope's");
  insist(record_.capability.empty() || claims.capability == record_.capability,
         "its capability is not its envelope's");
  const auto evidence = record_.shows<records::Decision>().value();
  insist(crypto::sha256(claims.intent()) == evidence.intent, "its intent is not its envelope's");
  insist(claims.writ
             ? decision.writ == claims.writ->id() && decision.writ_keys == claims.writ->kids()
             : decision.writ.empty() && decision.writ_keys.empty(),
         "its writ is not its envelope's");
  if (decision.public_args) {
    for (const json::Member& arg : decision.public_args->object()) {
      const json::Value* signed_value = claims.args().find(arg.name);
      insist(signed_value != nullptr && *signed_value == arg.value,
             "its public arguments are not those that the agent signed");
    }
  }
  if (decision.outcome == records::Kind::rejected) return;
  insist(claims.audience == context_.identity.audience, "its envelope is for another audience");
  insist(claims.user == (evidence.user ? std::optional(evidence.user->id) : std::nullopt),
         "its user is not its envelope's");
}

void Examiner::check_ruling(const records::Decision& decision, const Judged& judged) {
  const Agreement agreement = judged.again.agreement;
  insist(agreement != Agreement::none, "its policy gives another answer on its evidence");
  insist(judged.again.screening.claim_fits || decision.outcome == records::Kind::denied ||
             (row_ && row_->is_open()),
         "its envelope claims another resource than its arguments name");
  const std::int64_t evaluator = evaluator_of(decision);
  if (evaluator == policy::kEvaluatorVersion) return;
  OtherEvaluators& others = evaluator < policy::kEvaluatorVersion ? context_.older : context_.newer;
  ++others.count;
  if (agreement != Agreement::same) note_difference(others, record_.index);
}

// Without the secret a request's name cannot be derived, but one id must never have two.
void Examiner::check_one_name(const records::LoggedRequest& request, const policy::Policy& policy) {
  // A request keeps the name that its tenant gave it, though the policy has lost tenants since.
  if (!policy.tenants && !request.evidence.tenant.empty() && record_.after) return;
  const std::string_view tenant = request.inputs(policy).tenant;
  const Digest id = crypto::sha256({big_endian(request.agent.size()), request.agent,
                                    big_endian(tenant.size()), tenant, request.id});
  const std::string key = fmt::format("{}i{}", ledger::kUnloggedPrefix, id.view());
  insist(ledger::find_row<Tag>(context_.rows, key).value_or(name_) == name_,
         "its envelope's id was used before, under another request's name");
  context_.rows.put(key, pack(name_));
}

// All but the last few of these hold even where the evidence has been erased.
void Examiner::check_going_on(const records::Decision& decision, const policy::Policy& policy) {
  const policy::Capability* capability = policy.find(record_.capability);
  insist(capability != nullptr, "its policy has no such capability");
  insist(!context_.control.is_paused(capability->name), "it went on during a pause");
  insist(capability->admits_agent(record_.agent) &&
             (!capability->needs_writ || !decision.writ.empty()) &&
             capability->mode != policy::Mode::read_only &&
             (capability->mode != policy::Mode::propose ||
              logged_answer(decision) == policy::Answer::approval),
         "its capability does not let it go on");
  if (!decision.writ.empty()) check_writ(decision, policy);
  const bool read = capability->effect == policy::Effect::read;
  insist(record_.state != (read ? State::running : State::read), "it is wrong about being a write");
  const bool pending = row_ && row_->is_pending();
  insist(!pending || !row_->is_overdue(record_.time), "its request had lapsed");
  insist(capability->executor == decision.executor, "its executor is not its capability's");
  if (decision.outcome == records::Kind::execute || !decision.executor_key.empty()) {
    check_claim(decision.executor_key, capability->executor);
  }
  if (record_.state == State::running) {
    insist(decision.deadline == record_.time + capability->lease,
           "its deadline is not its lease's");
    if (context_.ledger != nullptr) check_holds();
  }

  RequestNotes notes{
      .policy = decision.policy, .changed = record_.time, .has_tenant = policy.tenants};
  if (pending) {
    RequestNotes before = require_notes();
    notes.asked = std::move(before.asked);
    notes.votes = std::move(before.votes);
  }
  if (record_.evidence) {
    const records::LoggedRequest& request = examined_.judged.get().request;
    insist(!policy.tenants || !request.evidence.tenant.empty(), "it went on without a tenant");
    notes.intent = request.evidence.intent;
    notes.user = crypto::sha256(request.user ? request.user->id : "");
    notes.tenant = crypto::sha256(request.evidence.tenant);
  }
  follow_round(decision, policy, notes);
  if (record_.state != State::read) context_.rows.put(notes_key(), pack(notes));
}

// Nobody signed it, so only its place in the log and its own parts can be checked.
void Examiner::check_entered(const records::Entered& entered) {
  insist(context_.control.restored,
         "it enters a write, and no restore was waiting to be reconciled");
  insist(record_.state == State::done && binding_ != nullptr && record_.evidence_hash &&
             entered.ran <= record_.time,
         "it is not a write that was done");
  insist(!row_ || row_->state == State::denied, "it enters a request that the log already has");
  const policy::Policy& policy = *context_.registry.active(entered.policy).policy;
  const policy::Capability* capability = policy.find(record_.capability);
  insist(capability != nullptr && capability->effect == policy::Effect::write,
         "its policy has no such write");

  auto request = records::LoggedRequest::of(record_);
  if (!request) return;
  insist(request->evidence.claims && request->agent == record_.agent &&
             request->capability == record_.capability &&
             intent_of_claims(*request->evidence.claims) == request->evidence.intent,
         "its evidence is of another write");
  if (context_.ledger == nullptr) return check_one_name(*request, policy);

  insist(policy::check_args(*capability, request->args).empty(), "its arguments are not valid");
  request->fill_defaults(*capability);
  request->facts = policy::conform_facts(*capability, request->facts, Origin::stored);
  const auto target = policy::target_of(*capability, request->args, request->user);
  insist(target.has_value(), "its arguments name no resource");
  request->resource = target->claim;
  json::Object history;
  for (const policy::Lookup& lookup : policy::history_of(*capability, request->inputs(policy))) {
    history.set(lookup.name, 0);
  }
  request->evidence.history = std::move(history);
  check_name(*request, policy, false);
  check_binding(*request, policy, target,
                policy::assess(*capability, request->inputs(policy)).counts);
}

}  // namespace wg::audit
