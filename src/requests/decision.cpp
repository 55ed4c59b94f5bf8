#include "requests/decision.hpp"

#include "json/canonical.hpp"
#include "records/trace.hpp"

namespace wg::requests {
namespace {

constexpr std::size_t kMaxPublicSize = 16384;

// Only arguments that passed their schema, or an agent could write anything into the open log.
std::optional<json::Value> public_args(const Submission& submission, const StoredState& stored) {
  if (submission.conforms_to != stored.active || stored.capability->public_args.empty()) return {};
  json::Value shown = json::Object();
  for (const std::string& name : stored.capability->public_args) {
    if (const json::Value* value = submission.envelope.args().find(name)) {
      shown.object().set(name, *value);
    }
  }
  // An envelope is longer than the canonical form of its arguments, but for numbers such as 1e20.
  const bool fits = submission.envelope.jws.compact().size() < kMaxPublicSize / 8 ||
                    json::canonical(shown).size() <= kMaxPublicSize;
  return fits ? std::optional(std::move(shown)) : std::nullopt;
}

// A refusal never changes a request that has started, or that a person has ended.
bool denial_takes_hold(const Submission& submission, const std::optional<RequestRow>& row,
                       Stop::Type type) {
  if (!row) return true;
  if (row->is_pending()) return type == Stop::Type::denial;
  return (row->state == State::denied || row->state == State::read) && !submission.resuming &&
         submission.envelope.issued > row->issued;
}

// An unlogged row that says that the evidence of an envelope with this agent and id was erased.
std::string erased_key(const crypto::Secret& secret, std::string_view agent, std::string_view id) {
  return std::string("~g").append(first_name(secret, agent, id).view());
}

bool was_erased(const View& view, const Submission& submission, const StoredState& stored) {
  const envelope::Request& claims = submission.envelope;
  if (view.rows.get(erased_key(view.secret(), claims.agent, claims.id))) return true;
  if (!stored.row || stored.row->is_open() || stored.row->intent != submission.intent) return false;
  const auto decision = view.unarchived_record(view.records_of(stored.name, *stored.row).decided);
  return !decision || !decision->evidence;
}

// The words of a stranger are not kept, and nothing is logged under the name that they claim.
void record_without_envelope(Writer& writer, const Submission& submission,
                             const StoredState& stored, const Outcome& outcome) {
  writer.append(
      {records::Decision{.outcome = Kind::rejected,
                         .reasons = records::causes_of(outcome.reasons),
                         .claimed_key = stored.key ? submission.envelope.agent_kid() : ""}});
}

// No envelope of this date or earlier is decided again.
std::int64_t denied_up_to(const View& view, const Submission& submission,
                          const StoredState& stored) {
  std::int64_t issued = submission.envelope.issued;
  if (stored.is_pending()) issued = std::max(issued, stored.row->issued);
  if (stored.is_pending() && submission.resuming) issued = std::max(issued, unix_seconds(view.now));
  return stored.memo ? std::max(issued, stored.memo->issued) : issued;
}

}  // namespace

std::string labels_of(const crypto::Secret& secret, const Submission& submission,
                      const StoredState& stored, const std::optional<std::string>& subject) {
  const envelope::Request& claims = submission.envelope;
  const std::string& tenant = stored.tenant;
  std::string labels;
  if (submission.conforms_to && submission.conforms_to == stored.active) {
    for (const Tag& resource : submission.target.resources) labels += resource.view();
  }
  if (labels.empty()) labels = records::resource_label(secret, tenant, claims.resource).view();
  if (claims.user) labels += records::user_label(secret, tenant, *claims.user).view();
  if (submission.user && submission.user->id != claims.user) {
    labels += records::user_label(secret, tenant, submission.user->id).view();
  }
  if (subject) labels += records::subject_label(secret, tenant, *subject).view();
  if (!tenant.empty()) labels += records::tenant_label(secret, tenant).view();
  if (!submission.traceparent.empty()) {
    labels += records::trace_label(secret, submission.traceparent).view();
  }
  if (claims.writ) labels += writ_labels(secret, *claims.writ, tenant, claims.user);
  return labels;
}

std::size_t record_size(const Submission& submission, const Grounds& grounds) {
  const auto& facts = grounds.evidence.facts;
  return submission.envelope.jws.compact().size() + (facts ? json::canonical(*facts).size() : 0);
}

std::string record_decision(Writer& writer, const Submission& submission, const StoredState& stored,
                            Grounds grounds, const Outcome& outcome, std::optional<State> state,
                            Binding binding) {
  const envelope::Request& claims = submission.envelope;
  records::Decision& body = grounds.body;
  body.outcome = outcome.kind;
  body.reasons = records::causes_of(outcome.reasons);
  body.key = claims.agent_kid();
  if (claims.writ) {
    body.writ = claims.writ->id();
    body.writ_keys = claims.writ->kids();
  }
  body.evaluator = policy::kEvaluatorVersion;
  body.resumed = submission.resuming.has_value();
  body.executor_key = submission.executor_key;
  if (stored.active) body.policy = stored.active->policy->label();
  if (stored.capability != nullptr) body.public_args = public_args(submission, stored);
  if (state && records::is_open(*state)) body.deadline = outcome.deadline;

  records::Decision::Evidence& evidence = grounds.evidence;
  evidence.envelope = claims.jws.compact();
  evidence.intent = submission.intent_digest;
  evidence.tenant = submission.host_tenant;
  evidence.claim = submission.claim;
  evidence.traceparent = submission.traceparent;
  if (const auto& user = submission.user) evidence.user = {user->id, user->roles};
  if (outcome.kind != Kind::execute) evidence.messages = records::messages_of(outcome.reasons);

  std::string labels = labels_of(writer.secret(), submission, stored, evidence.subject);
  ledger::Attachment attachment{records::to_members(evidence), labels};
  if (writer.draft.is_shared()) attachment.readings = std::move(grounds.readings);
  if (state) {
    binding.intent = submission.intent;
    if (!stored.tenant.empty())
      binding.tenant = records::tenant_label(writer.secret(), stored.tenant);
    attachment.sealed = {std::move(binding)};
  }
  // A rejection, or a denial that changes nothing for an unknown id, belongs to no request.
  const bool belongs = outcome.kind != Kind::rejected && (state || stored.row);
  writer.append({.body = std::move(body),
                 .request = belongs ? std::optional(stored.name) : std::nullopt,
                 .state = state,
                 .agent = claims.agent,
                 .capability = stored.capability != nullptr ? stored.capability->name : ""},
                std::move(attachment));
  return labels;
}

Outcome recall(const View& view, const StoredState& stored, Stop stop) {
  if (stop.type == Stop::Type::repeat) {
    const RequestRow row = require_request(view.rows, stored.name);
    // A fence has come since `stored` was read, so the envelope can now be decided again.
    if (row.state == State::denied && stored.row && stored.row->state == State::running) {
      return busy(stored.name);
    }
    return describe(view, stored.name, row);
  }
  return {.kind = Kind::denied,
          .request = request_name(stored.name),
          .reasons = std::move(stop.reasons),
          .policy = stored.active->policy->label()};
}

Outcome settle(Writer& writer, const Submission& submission, const StoredState& stored, Stop stop,
               Grounds grounds) {
  if (stop.type == Stop::Type::repeat || stop.type == Stop::Type::reminder) {
    return recall(writer, stored, std::move(stop));
  }
  const bool denied = stop.type != Stop::Type::rejection;
  // Whatever stops a further attempt, the first may have happened.
  if (denied && stored.may_attempt_again) return describe(writer, stored.name, *stored.row);

  Outcome outcome{.kind = denied ? Kind::denied : Kind::rejected,
                  .reasons = std::move(stop.reasons)};
  const Reason& reason = outcome.reasons.at(0);
  if (denied) outcome.request = request_name(stored.name);
  if (reason.code == "paused" && stored.is_pending()) outcome.held = Hold{"paused"};
  if (denied || reason.code == "policy_changed") outcome.policy = stored.active->policy->label();
  if (!submission.authentic.value_or(false)) {
    if (admit_refusal(writer, "", reason, 0)) {
      record_without_envelope(writer, submission, stored, outcome);
    }
    return outcome;
  }

  const std::string& agent = submission.envelope.agent;
  const bool takes_hold = denied && denial_takes_hold(submission, stored.row, stop.type);
  if (denied && !takes_hold && stored.is_pending() &&
      stored.row->open->delayed_by == records::causes_of(outcome.reasons)) {
    return outcome;
  }
  // An envelope that is signed afresh is a new act, and so is logged whatever was erased before.
  if (!takes_hold && was_erased(writer, submission, stored)) {
    if (denied) {
      count_refusal(writer, agent, reason);
    } else if (admit_refusal(writer, agent, reason, 0)) {
      record_without_envelope(writer, submission, stored, outcome);
    }
    return outcome;
  }

  const std::int64_t issued = denied_up_to(writer, submission, stored);
  const bool is_trial = grounds.body.otherwise.has_value();
  if (is_trial || (takes_hold && stored.is_pending()) ||
      admit_refusal(writer, agent, reason, record_size(submission, grounds))) {
    Binding binding{.issued = issued, .charges = std::move(grounds.tried)};
    record_decision(writer, submission, stored, std::move(grounds), outcome,
                    takes_hold ? std::optional(State::denied) : std::nullopt, std::move(binding));
  } else if (takes_hold) {
    leave_memo(writer, stored.memo_key, issued, reason);
  }
  return outcome;
}

Outcome reject_unreadable(Ledger& ledger, std::string_view bytes, Reason reason) {
  Outcome outcome{.kind = Kind::rejected, .reasons = {std::move(reason)}};
  ledger.write([&](Writer& writer) {
    if (!admit_refusal(writer, "", outcome.reasons[0], 0)) return;
    writer.append({records::Decision{.outcome = outcome.kind,
                                     .reasons = records::causes_of(outcome.reasons),
                                     .size = bytes.size()}});
  });
  return outcome;
}

void forget_envelope(Writer& writer, const Record& decision) {
  // A request's own records say whether they were erased.
  if (decision.request || !decision.is<records::Decision>()) return;
  if (const auto logged = records::LoggedRequest::of(decision)) {
    writer.draft.put(erased_key(writer.secret(), logged->agent, logged->id), pack(true));
  }
}

}  // namespace wg::requests
