#include "gate/decision.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "gate/gate.hpp"
#include "json/canonical.hpp"
#include "json/fields.hpp"

namespace wg::gate {
namespace {

constexpr std::size_t kMaxPublicSize = 16384;

// Only arguments that passed their schema, or an agent could write anything into the open log.
void add_public_args(json::Object& body, const Submission& submission, const Standing& standing) {
  if (submission.conforms_to != standing.policy || standing.capability->public_args.empty()) return;
  json::Value shown = json::Object();
  for (const std::string& name : standing.capability->public_args) {
    if (const json::Value* value = submission.envelope.args().find(name)) {
      shown.object().set(name, *value);
    }
  }
  // An envelope is longer than the canonical form of its arguments, but for numbers such as 1e20.
  if (submission.envelope.jws.compact().size() < kMaxPublicSize / 8 ||
      json::canonical(shown).size() <= kMaxPublicSize) {
    body.set("public", std::move(shown));
  }
}

std::size_t size_of(const json::Object& evidence) {
  std::size_t size = 0;
  for (const json::Member& member : evidence) {
    size += member.value.is_string() ? member.value.string().size()
                                     : json::canonical(member.value).size();
  }
  return size;
}

// A refusal never changes a request that has started or that a person declined.
bool denial_takes_hold(const Submission& submission, const std::optional<RequestRow>& row,
                       Stop::Type type) {
  if (!row) return true;
  if (row->is_pending()) return type == Stop::Type::denial;
  return (row->state == State::denied || row->state == State::read) && !submission.resuming &&
         submission.envelope.issued > row->binding.issued;
}

}  // namespace

DecisionDraft::DecisionDraft(const Gate& gate, const Submission& submission, Grounds grounds)
    : body(std::move(grounds.body)), evidence(std::move(grounds.evidence)) {
  const envelope::Request& claims = submission.envelope;
  // A stranger's words are not kept, and nothing is logged under the name that they claim.
  if (!submission.authentic.value_or(false)) return;
  body.set("agent", claims.agent);
  body.set("key", claims.jws.kid());
  evidence.set("envelope", claims.jws.compact());
  evidence.set("intent", to_hex(submission.intent_digest.view()));
  labels = submission.resource.view();
  if (claims.user) labels += user_label(gate.secret(), *claims.user).view();
  if (submission.user) {
    evidence.set("user", user_to_json(*submission.user));
    if (submission.user->id != claims.user) {
      labels += user_label(gate.secret(), submission.user->id).view();
    }
  }
  if (grounds.subject) {
    labels += subject_label(gate.secret(), *grounds.subject).view();
    evidence.set("subject", std::move(*grounds.subject));
  }
  if (submission.resuming) body.set("resumed", true);
  if (!submission.claim.empty()) {
    body.set("executor_key", submission.executor_key);
    evidence.set("claim", submission.claim);
  }
}

void record_decision(Ledger& ledger, const Submission& submission, const Standing& standing,
                     DecisionDraft draft, const Outcome& outcome, std::optional<State> state,
                     const Binding* binding) {
  json::Object& body = draft.body;
  body.set("outcome", name_of(outcome.kind));
  body.set("reasons", reasons_to_json(outcome.reasons, false));
  if (!submission.authentic.value_or(false)) {
    if (standing.key) body.set("claimed_key", submission.envelope.jws.kid());
    ledger.append("decision", std::move(body));
    return;
  }
  if (standing.policy) body.set("policy", standing.policy->label());
  if (standing.capability != nullptr) {
    body.set("capability", standing.capability->name);
    add_public_args(body, submission, standing);
  }
  if (outcome.kind != Kind::execute) draft.evidence.set("messages", messages_of(outcome.reasons));
  Attachment attachment{std::move(draft.evidence), std::move(draft.labels), binding};
  // A rejection, or a denial that changes nothing for an unknown id, belongs to no request.
  if (outcome.kind == Kind::rejected || (!state && !standing.row)) {
    ledger.append("decision", std::move(body), std::move(attachment));
    return;
  }
  if (state) body.set("state", name_of(*state));
  if (outcome.deadline && state != State::read)
    body.set("deadline", format_time(*outcome.deadline));
  ledger.append_to(submission.name, standing.row.value_or(RequestRow()), "decision",
                   std::move(body), std::move(attachment));
}

Outcome recall(const View& view, const Submission& submission, const Standing& standing,
               Stop stop) {
  if (stop.type == Stop::Type::repeat) return describe(view, submission.name, *standing.row);
  return {.kind = Kind::denied,
          .request = request_name(submission.name),
          .reasons = std::move(stop.reasons),
          .policy = standing.policy->label()};
}

Outcome settle(Ledger& ledger, const Submission& submission, const Standing& standing, Stop stop,
               DecisionDraft draft) {
  if (stop.type == Stop::Type::repeat || stop.type == Stop::Type::reminder) {
    return recall(ledger, submission, standing, std::move(stop));
  }
  const bool denied = stop.type != Stop::Type::rejection;
  Outcome outcome{.kind = denied ? Kind::denied : Kind::rejected,
                  .reasons = std::move(stop.reasons)};
  const Reason& reason = outcome.reasons.at(0);
  if (denied) outcome.request = request_name(submission.name);
  if (denied || reason.code == "policy_changed") outcome.policy = standing.policy->label();

  const bool takes_hold = denied && denial_takes_hold(submission, standing.row, stop.type);
  const bool ends_a_wait = takes_hold && standing.row && standing.row->is_pending();
  std::int64_t issued = submission.envelope.issued;
  if (ends_a_wait) issued = std::max(issued, standing.row->binding.issued);
  if (ends_a_wait && submission.resuming) issued = std::max(issued, unix_seconds(ledger.now));
  if (standing.memo) issued = std::max(issued, standing.memo->issued);

  const std::string_view source =
      submission.authentic.value_or(false) ? std::string_view(submission.envelope.agent) : "";
  if (ends_a_wait || admit_refusal(ledger, source, reason, size_of(draft.evidence))) {
    const Binding binding{.intent = submission.intent, .issued = issued};
    record_decision(ledger, submission, standing, std::move(draft), outcome,
                    takes_hold ? std::optional(State::denied) : std::nullopt,
                    takes_hold ? &binding : nullptr);
  } else if (takes_hold) {
    leave_memo(ledger, submission.name, issued, reason);
  }
  return outcome;
}

Outcome reject_unreadable(Gate& gate, std::string_view bytes, Reason reason) {
  Outcome outcome{.kind = Kind::rejected, .reasons = {std::move(reason)}};
  gate.write([&](Ledger& ledger) {
    if (!admit_refusal(ledger, "", outcome.reasons[0], 0)) return;
    ledger.append("decision", {{"outcome", name_of(outcome.kind)},
                               {"reasons", reasons_to_json(outcome.reasons, false)},
                               {"size", bytes.size()}});
  });
  return outcome;
}

json::Value user_to_json(const policy::User& user) {
  return json::Object{{"id", user.id}, {"roles", json::array_of(user.roles)}};
}

std::optional<policy::User> parse_user(const json::Value& user) {
  if (user.is_null()) return std::nullopt;
  const json::Fields fields(user, "the user", {"id", "roles"});
  if (fields.string("id").empty()) fields.refuse("id", "is empty");
  return policy::User{fields.string("id"), fields.strings("roles")};
}

}  // namespace wg::gate
