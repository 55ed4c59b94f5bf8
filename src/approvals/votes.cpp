#include "gate/approvals.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "envelope/jws.hpp"
#include "gate/gate.hpp"
#include "gate/requests.hpp"
#include "gate/terms.hpp"
#include "json/fields.hpp"

namespace wg::gate {
namespace {

constexpr std::size_t kMaxNote = 4096;

KeyRow require_voting_key(store::Reader& rows, const std::string& kid) {
  auto key = find_row<KeyRow>(rows, row_key::key(kid));
  if (!key || (key->role != Role::approver && key->role != Role::approval_service)) {
    fail(Fault::refused, "the key {} is not registered for an approver; see `writgate key list`",
         inert(kid));
  }
  if (key->state != KeyState::live) {
    fail(Fault::refused, "the key {} is {}", kid, name_of(key->state));
  }
  return std::move(*key);
}

bool holds_role(const std::vector<std::string>& roles, const std::string& role) {
  return std::find(roles.begin(), roles.end(), role) != roles.end();
}

policy::User voter_of(const KeyRow& key, const Vote& vote) {
  if (key.role == Role::approver) {
    if (!vote.roles.empty() || (!vote.approver.empty() && vote.approver != key.owner)) {
      fail(Fault::refused, "only an approval service's key signs for a named person or roles");
    }
    return {key.owner, key.roles};
  }
  if (vote.approver.empty()) {
    fail(Fault::refused, "the service {} must name the person that it signs for", quote(key.owner));
  }
  for (const std::string& role : vote.roles) {
    if (!key.roles.empty() && !holds_role(key.roles, role)) {
      fail(Fault::refused, "the service {} may not vouch for the role {}", quote(key.owner),
           quote(role));
    }
  }
  return {vote.approver, vote.roles};
}

void check_waiting(const View& view, const Tag& name, const RequestRow& row, const Vote& vote) {
  // A decline may still stop an approved request that waits for its executor.
  const bool asked = row.state == State::waiting ||
                     (!vote.approves && row.is_pending() && !row.binding.terms.empty());
  if (!asked) {
    fail(Fault::refused, "{} is {}, and not waiting for approval", request_name(name),
         name_of(row.state));
  }
  if (row.is_overdue(view.now)) fail(Fault::refused, "{} has lapsed", request_name(name));
}

// The record's index is in the terms, so a vote in one round of asking is worth nothing in the
// next.
void check_terms(const View& view, const RequestRow& row, const Record& decision,
                 const Vote& vote) {
  const std::string& request = decision.body.at("request").string();
  json::Object terms = Terms::of(view, decision).to_json(view.gate.identity().id);
  terms.set("record", row.decided);
  if (vote.terms != json::Value(std::move(terms))) {
    fail(Fault::refused, "this was signed for other terms than those of {}; review it again",
         request);
  }
  if (vote.approves && is_outdated(view, row, decision)) {
    fail(Fault::refused,
         "the policy or the resource has changed since {} was decided, so what it "
         "shows is out of date; resume it with fresh facts, then review it again",
         request);
  }
}

void check_voter(const View& view, const Record& decision, const policy::User& voter) {
  const auto policy = view.policy(decision.body.at("policy").string());
  const auto& roles = policy->find(decision.body.at("capability").string())->approvers.roles;
  if (std::none_of(roles.begin(), roles.end(),
                   [&](const std::string& role) { return holds_role(voter.roles, role); })) {
    fail(Fault::refused, "{} has none of the roles that may approve this: {}", quote(voter.id),
         fmt::join(roles, ", "));
  }
  if (const json::Value* user = decision.shows("user");
      user != nullptr && user->at("id").string() == voter.id) {
    fail(Fault::refused, "{} asked for this, so another person must decide it", quote(voter.id));
  }
}

bool has_approved(const View& view, const RequestRow& row, const std::string& person) {
  const std::vector<Record> approvals = standing_approvals(view, row);
  return std::any_of(approvals.begin(), approvals.end(), [&](const Record& approval) {
    return approval.shows("approver")->string() == person;
  });
}

Vote read_vote(const json::Fields& fields, const json::Value& terms) {
  const std::string& decision = fields.string("decision");
  if (decision != "approve" && decision != "decline") {
    fields.refuse("decision", R"(must be "approve" or "decline")");
  }
  Vote vote{terms, decision == "approve", fields.string_or("note", ""),
            fields.string_or("approver", ""), fields.strings("roles")};
  if (vote.note.size() > kMaxNote) fields.refuse("note", fmt::format("is over {} bytes", kMaxNote));
  return vote;
}

}  // namespace

json::Value Vote::statement(Time now) const {
  json::Object whole = terms.object();
  whole.set("decision", approves ? "approve" : "decline");
  whole.set("iat", unix_seconds(now));
  if (!note.empty()) whole.set("note", note);
  if (!approver.empty()) whole.set("approver", approver);
  if (!roles.empty()) whole.set("roles", json::array_of(roles));
  return whole;
}

Vote Vote::from_statement(const json::Value& statement) {
  const json::Fields fields(statement, "the approval",
                            {"gate", "request", "record", "intent", "policy", "revision", "reasons",
                             "decision", "iat", "note", "approver", "roles"});
  Vote vote = read_vote(fields, statement);
  for (const char* name : {"decision", "iat", "note", "approver", "roles"}) {
    vote.terms.object().erase(name);
  }
  return vote;
}

Vote Vote::from_options(const json::Value& options) {
  const json::Fields fields(options, "the options",
                            {"terms", "decision", "note", "approver", "roles"});
  return read_vote(fields, fields.require("terms", json::Kind::object));
}

std::string sign_vote(const crypto::Signer& key, const Vote& vote, Time now) {
  return envelope::sign(key, envelope::kApprovalType, vote.statement(now));
}

json::Value submit_vote(Gate& gate, std::string_view signed_vote) {
  const ForkGuard guard;
  const auto jws = envelope::Jws::parse(signed_vote, envelope::kApprovalType);
  const KeyRow key = gate.read([&](View& view) {
    if (view.rows.get(row_key::passkey(jws.kid()))) {
      fail(Fault::refused, "the key {} is a passkey, and signs only through WebAuthn", jws.kid());
    }
    return require_voting_key(view.rows, jws.kid());
  });
  if (!jws.signed_by(gate.public_key(key))) {
    fail(Fault::refused, "the approval's signature does not match");
  }
  return record_vote(gate, Vote::from_statement(jws.payload()), jws.kid(),
                     {{"approval", signed_vote}});
}

json::Value record_vote(Gate& gate, const Vote& vote, const std::string& kid, json::Object proof) {
  const Tag name = parse_request_name(vote.terms.at("request").string());
  gate.write([&](Ledger& ledger) {
    const KeyRow key = require_voting_key(ledger.rows, kid);
    const policy::User voter = voter_of(key, vote);
    const RequestRow row = require_request(ledger.rows, name);
    check_waiting(ledger, name, row, vote);
    const Record decision = ledger.record(row.decided);
    check_terms(ledger, row, decision, vote);
    check_voter(ledger, decision, voter);
    if (vote.approves && has_approved(ledger, row, voter.id)) return;

    json::Object body{{"decision", vote.approves ? "approve" : "decline"}, {"key", kid}};
    if (!vote.approves) body.set("state", name_of(State::declined));
    if (key.role == Role::approval_service) body.set("service", key.owner);
    proof.set("approver", voter.id);
    proof.set("roles", json::array_of(voter.roles));
    if (!vote.note.empty()) proof.set("note", vote.note);
    ledger.append_to(name, row, "approval", std::move(body),
                     {std::move(proof),
                      decision.labels + std::string(user_label(gate.secret(), voter.id).view())});
  });
  return review(gate, request_name(name));
}

}  // namespace wg::gate
