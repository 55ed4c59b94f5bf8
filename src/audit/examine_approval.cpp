#include <algorithm>

#include "audit/examiner.hpp"
#include "crypto/hash.hpp"
#include "gate/passkey_votes.hpp"
#include "json/canonical.hpp"

namespace wg::audit {

// Checks the approver's signature, and returns what it covers (see gate::Vote::statement).
json::Value Examiner::signed_statement(const gate::KeyRow& key) {
  if (const auto passkey =
          gate::find_row<gate::PasskeyRow>(context_.rows, gate::row_key::passkey(text("key")))) {
    json::Value statement = gate::verify_passkey_proof(
        record_.evidence->at("passkey"), passkey->to_json(), context_.registry.public_key(key));
    ++context_.signatures;
    return statement;
  }
  const auto jws =
      envelope::Jws::parse(record_.evidence->at("approval").string(), envelope::kApprovalType);
  check_signature(jws, key);
  return jws.payload();
}

void Examiner::check_approval() {
  const gate::KeyRow key = context_.registry.key_named(body_, "key");
  const bool service = key.role == gate::Role::approval_service;
  insist((service || key.role == gate::Role::approver) && key.state == gate::KeyState::live,
         "its key was not a live key of an approver");
  Docket docket = require_docket();
  Docket::Approval approval{record_.index, text("key")};
  if (record_.evidence) {
    gate::Vote vote = gate::Vote::from_statement(signed_statement(key));
    insist(vote.approves == (text("decision") == "approve"), "the approver signed the opposite");
    insist(vote.terms.at("request") == body_.at("request") &&
               vote.terms.at("record") == json::Value(row_->decided),
           "the approver signed for another request, or another round of asking");
    vote.terms.object().erase("record");
    approval.terms = crypto::sha256(json::canonical(vote.terms));
    insist(docket.terms == Digest() || approval.terms == docket.terms,
           "the approver signed other terms");

    const std::string& person = service ? vote.approver : key.owner;
    const std::vector<std::string>& roles = service ? vote.roles : key.roles;
    approval.person = crypto::sha256(person);
    insist(record_.evidence->at("approver").string() == person, "it names another approver");
    const json::Value* note = record_.shows("note");
    insist((note != nullptr ? note->string() : "") == vote.note,
           "it shows another note than the approver signed");
    insist(approval.person != docket.user, "the approver is the user who asked");
    insist(std::find_first_of(roles.begin(), roles.end(), docket.approver_roles.begin(),
                              docket.approver_roles.end()) != roles.end(),
           "the approver has no role that may approve it");
  }
  if (!has("state")) docket.approvals.push_back(std::move(approval));
  context_.rows.put(docket_key(), pack(docket));
}

void Examiner::check_approvals_used(const Docket& docket, std::int64_t needed) {
  std::vector<Docket::Approval> used;
  for (const json::Value& index : body_.at("approvals").array()) {
    const auto approval = std::find_if(
        docket.approvals.begin(), docket.approvals.end(),
        [&](const Docket::Approval& given) { return json::Value(given.record) == index; });
    insist(approval != docket.approvals.end(), "it counts an approval that was never given");
    const bool known = approval->terms != Digest();
    insist(!known || docket.terms == Digest() || approval->terms == docket.terms,
           "it counts an approval of other terms");
    insist(gate::get_row<gate::KeyRow>(context_.rows, gate::row_key::key(approval->key)).state !=
               gate::KeyState::revoked,
           "it counts an approval by a revoked key");
    for (const Docket::Approval& other : used) {
      insist(other.record != approval->record && !(known && other.person == approval->person),
             "it counts one person's approval twice");
    }
    used.push_back(*approval);
  }
  insist(std::ssize(used) >= needed, "it went on with too few approvals");
}

}  // namespace wg::audit
