#include "audit/examiner.hpp"

namespace wg::audit {

Examiner::Examiner(Context& context, const Examined& examined)
    : context_(context),
      examined_(examined),
      record_(examined.record),
      binding_(examined.sealed ? &examined.sealed->binding : nullptr) {
  if (!record_.request) return;
  name_ = *record_.request;
  row_ = ledger::find_row<ledger::RequestRow>(context.rows, ledger::row_key::request(name_));
  if (!row_) return;
  known_ = ledger::get_row<ledger::RequestRecords>(context.rows,
                                                   ledger::row_key::request_records(name_));
}

bool Examiner::run() {
  const auto* decision = record_.as<records::Decision>();
  const auto* entered = record_.as<records::Entered>();
  if (!row_ && record_.after && context_.unseen > 0) {
    // Its request had ended when it was archived, though a run that was cut short may have left it
    // some records. Only a fresh decision can follow those.
    if (record_.index < context_.unseen &&
        (decision == nullptr || !record_.state || decision->resumed || decision->asked ||
         !decision->approvals.empty())) {
      return false;
    }
  } else {
    insist(record_.after == (row_ ? std::optional(known_.last) : std::nullopt),
           "it does not follow its request's last record");
  }
  if (decision != nullptr) {
    check_decision(*decision);
    return true;
  }
  if (entered != nullptr) {
    check_entered(*entered);
    return true;
  }

  check_link();
  check_move();
  if (const auto* result = record_.as<records::Result>()) {
    check_receipt(result->executor_key, record_.state.value());
  } else if (const auto* receipt = record_.as<records::Receipt>()) {
    insist(!receipt->executor_key.empty(), "it names no key for its receipt");
    check_receipt(receipt->executor_key, row_->state);
  } else if (const auto* approval = record_.as<records::Approval>()) {
    check_approval(*approval);
  } else if (const auto* closure = record_.as<records::Closure>()) {
    check_closure(*closure);
  } else if (const auto* resolution = record_.as<records::Resolution>()) {
    check_ending(resolution->key, resolution->by);
  } else if (const auto* attempt = record_.as<records::Attempt>()) {
    check_attempt(*attempt);
  } else if (const auto* fence = record_.as<records::Fence>()) {
    check_fence(*fence);
  } else if (const auto* carry = record_.as<records::Carry>()) {
    check_carry(*carry);
  }
  if (record_.is<records::Doubt>() || record_.is<records::Attempt>() ||
      record_.is<records::Resolution>()) {
    RequestNotes notes = require_notes();
    notes.changed = std::max(notes.changed, record_.time);
    context_.rows.put(notes_key(), pack(notes));
  }
  return true;
}

std::string Examiner::notes_key() const {
  return fmt::format("{}n{}", ledger::kUnloggedPrefix, name_.view());
}

RequestNotes Examiner::require_notes() {
  auto notes = ledger::find_row<RequestNotes>(context_.rows, notes_key());
  insist(notes.has_value(), "its request has ended");
  return std::move(*notes);
}

const json::Value& Examiner::signed_statement() {
  const json::Value& statement = examined_.statement.get();
  ++context_.signatures;
  return statement;
}

void Examiner::check_link() {
  insist(row_.has_value(), "no decision comes before it");
  const bool carries = record_.is<records::Carry>();
  insist((binding_ != nullptr) == carries, "only a decision or a carry has a sealed part");
  insist(record_.evidence_hash || carries || record_.is<records::Doubt>() ||
             record_.is<records::Fence>(),
         "it names no evidence");
  insist(row_->open
             ? record_.agent == row_->open->agent && record_.capability == row_->open->capability
             : record_.agent.empty(),
         "it names another agent or capability than its request's");
}

// The moves are drawn in ledger/transition.cpp.
void Examiner::check_move() {
  const std::optional<State> to = record_.state;
  const State from = row_->state;
  const bool ends = to == State::done || to == State::failed;
  const bool ended = from == State::done || from == State::failed;
  const bool overdue = row_->is_overdue(record_.time);
  bool possible = false;
  if (const auto* approval = record_.as<records::Approval>()) {
    possible = approval->decision == records::Choice::approve
                   ? !to && from == State::waiting
                   : to == State::declined && row_->is_pending();
    insist(!possible || !overdue, "its request had lapsed");
  } else if (record_.is<records::Closure>()) {
    possible = (to == State::denied || to == State::cancelled) && row_->is_pending();
  } else if (record_.is<records::Doubt>()) {
    possible = to == State::running && row_->is_open();
    insist(context_.control.restored, "no restore comes before it");
  } else if (record_.is<records::Resolution>() || record_.is<records::Attempt>()) {
    possible = (record_.is<records::Attempt>() ? !to : ends) && from == State::running;
    insist(!possible || overdue, "its request was not in doubt, and may still have been running");
  } else if (const auto* result = record_.as<records::Result>()) {
    possible = ends && !row_->finished && (ended || from == State::running);
    insist(!possible || result->conflict == (ended && to != from),
           "it is wrong about a conflict with a resolution");
    insist(!possible || ended || to == State::done || row_->open->attempts <= 1,
           "it ends a write as failed, of which another attempt may have gone through");
    insist(!possible || !result->from_marker || (!ended && row_->open->marked),
           "it comes from a marker, and its write has none");
    insist(!possible || ended || to == State::done || result->from_marker || !row_->open->marked,
           "it ends a marked write as failed, with no fence");
  } else if (record_.is<records::Fence>()) {
    possible = to && (to == State::denied || records::is_pending(*to)) && from == State::running;
  } else if (record_.is<records::Receipt>()) {
    possible = !to && known_.finished != 0;
  } else if (record_.is<records::Carry>()) {
    possible = !to && row_->open;
  }
  if (!possible) fail(Fault::invalid, "it cannot follow a request that is {}", name_of(from));
}

void Examiner::check_closure(const records::Closure& closure) {
  const std::string code = closure.reasons.size() == 1 ? closure.reasons[0].code : "";
  const bool by_approver = !closure.key.empty() && context_.registry.key(closure.key).passkey;
  check_ending(by_approver ? closure.key : "", closure.by);
  context_.rows.remove(notes_key());
  if (record_.state != State::cancelled) {
    const bool revoked =
        (code == "revoked_key" || code == "writ") && ledger::is_revoked(context_.rows, *row_->open);
    insist(closure.key.empty() && (code == "lapsed" ? row_->is_overdue(record_.time) : revoked),
           "its request had not lapsed, and its key was not revoked");
    return;
  }
  insist(code == "cancelled" && (closure.key.empty() || closure.by.empty()),
         "it is no cancellation by one operator or one agent");
  if (closure.key.empty() || by_approver) return;
  const Registry::Key& key = context_.registry.key(closure.key);
  insist(key.role == records::Role::agent && key.owner == row_->open->agent &&
             key.state == records::KeyState::live,
         "the key that cancelled it was not a live key of its agent");
  if (!record_.evidence) return;
  insist(signed_statement().at("request").string() == records::request_name(name_),
         "its agent cancelled another request");
}

void Examiner::check_attempt(const records::Attempt& attempt) {
  const ledger::OpenRequest& open = row_->open.value();
  insist(!open.marked, "its write has a marker, which says whether it happened");
  insist(attempt.attempt == open.attempts + 1, "it is not its request's next attempt");
  insist(!context_.control.is_paused(open.capability), "it went on during a pause");
  insist(!ledger::is_revoked(context_.rows, open), "its request's key was revoked, or its writ");

  const auto first = context_.registry.policy(require_notes().policy);
  const policy::Capability* active = context_.registry.active().policy->find(open.capability);
  for (const policy::Capability* capability : {active, first->find(open.capability)}) {
    insist(capability != nullptr && capability->idempotent_for &&
               capability->mode != policy::Mode::read_only,
           "its capability does not allow another attempt");
    insist(open.started &&
               record_.time + capability->lease <= *open.started + *capability->idempotent_for,
           "it comes too late for its provider to know the first attempt");
  }
  insist(attempt.deadline == record_.time + active->lease, "its deadline is not its lease's");
  insist(active->executor == row_->executor, "its executor is not its capability's");
  check_claim(attempt.executor_key, row_->executor);
}

// Nothing else leads back from `running`, so a write starts again only after one of these.
void Examiner::check_fence(const records::Fence& fence) {
  const ledger::OpenRequest& open = row_->open.value();
  insist(open.marked.has_value(),
         "it takes back a write that has no marker, and may have happened");
  if (record_.state == State::denied) return context_.rows.remove(notes_key());
  const policy::Capability* capability = context_.registry.active().policy->find(open.capability);
  insist(capability != nullptr && fence.deadline == record_.time + capability->approvers.expires &&
             !ledger::is_revoked(context_.rows, open) &&
             (record_.state == State::queued ? !row_->executor.empty() : open.asks_approval),
         "it does not leave its request as it was before it started");
  RequestNotes notes = require_notes();
  notes.changed = std::max(notes.changed, record_.time);
  if (notes.asked) notes.asked->activation = 0;
  context_.rows.put(notes_key(), pack(notes));
}

void Examiner::check_claim(const std::string& kid, const std::string& executor) {
  if (kid.empty()) return insist(executor.empty(), "no executor claimed it");
  const Registry::Key& key = context_.registry.key(kid);
  insist(key.role == records::Role::executor && key.owner == executor &&
             key.state == records::KeyState::live,
         "the key that claimed it was not a live key of its executor");
  if (!record_.evidence) return;
  const json::Value& claim = signed_statement();
  insist(claim.at("gate").string() == context_.identity.id &&
             claim.at("request").string() == records::request_name(name_),
         "its executor claimed another request");
}

void Examiner::check_receipt(const std::string& kid, State state) {
  const RequestNotes notes = require_notes();
  if (kid.empty()) {
    const auto evidence = record_.shows<records::Result>();
    insist(!evidence || evidence->receipt.empty(), "it names no key for its receipt");
    return;
  }
  context_.rows.remove(notes_key());
  const Registry::Key& key = context_.registry.key(kid);
  insist(key.state != records::KeyState::revoked &&
             (row_->executor.empty()
                  ? key.role == records::Role::host
                  : key.role == records::Role::executor && key.owner == row_->executor),
         "its receipt's key was revoked, or was not the executor's");
  if (!record_.evidence) return;

  const json::Value& claims = signed_statement();
  insist(
      claims.at("gate").string() == context_.identity.id &&
          claims.at("request").string() == records::request_name(name_) &&
          claims.at("policy").string() == notes.policy &&
          (notes.intent == Digest() || claims.at("intent").string() == to_hex(notes.intent.view())),
      "its receipt is for another request");
  insist(claims.at("state").string() == name_of(state), "its receipt says that it ended otherwise");
}

}  // namespace wg::audit
