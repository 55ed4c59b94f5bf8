#include "approvals/votes.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "envelope/jws.hpp"
#include "json/fields.hpp"

namespace wg::approvals {
namespace {

using ledger::find_row;
using ledger::KeyRow;
using records::KeyState;
using records::request_name;
using records::Role;
using records::State;
namespace row_key = ledger::row_key;

constexpr std::size_t kMaxNote = 4096;

KeyRow require_voting_key(const View& view, const std::string& kid) {
  auto key = view.ledger.trust().key(view, kid);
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

Approver voter_of(const KeyRow& key, const Vote& vote) {
  if (key.role == Role::approver) {
    if (!vote.roles.empty() || (!vote.approver.empty() && vote.approver != key.owner)) {
      fail(Fault::refused, "only an approval service's key signs for a named person or roles");
    }
    return {key.owner, key.roles, key.tenant};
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
  return {vote.approver, vote.roles, key.tenant};
}

Round waiting_round(const View& view, const Tag& name, const RequestRow& row, const Vote& vote) {
  // A decline may still stop an approved request that waits for its executor.
  auto round =
      row.state == State::waiting || !vote.approves ? Round::of(view, name, row) : std::nullopt;
  if (!round) {
    fail(Fault::refused, "{} is {}, and not waiting for approval", request_name(name),
         name_of(row.state));
  }
  if (row.is_overdue(view.now)) fail(Fault::refused, "{} has lapsed", request_name(name));
  if (vote.terms != json::Value(round->terms())) {
    fail(Fault::refused, "this was signed for other terms than those of {}; review it again",
         request_name(name));
  }
  if (vote.approves && round->is_outdated()) {
    fail(Fault::refused,
         "the resource has changed since {} was decided, so what it shows is out of date; resume "
         "it with fresh facts, then review it again",
         request_name(name));
  }
  return std::move(*round);
}

// The active policy says who decides, whichever one asked.
void check_voter(const View& view, const Round& round, const Approver& voter) {
  const auto policy = view.active_policy();
  const policy::Capability* capability = policy->find(round.asked().capability);
  const auto requirements = capability != nullptr
                                ? policy::requirements_of(*capability, reasons_of(round.asked()))
                                : std::vector<policy::Requirement>();
  const std::optional<policy::User>& user = round.shown().user;
  std::vector<std::string> wanted;
  for (const policy::Requirement& requirement : requirements) {
    if (fulfils(voter, requirement, user)) return;
    wanted.insert(wanted.end(), requirement.roles.begin(), requirement.roles.end());
  }
  if (requirements.empty()) {
    fail(Fault::refused, "{} names nobody to approve this; resume it to have it decided again",
         policy->label());
  }
  if (wanted.empty()) fail(Fault::refused, "only the user who asked for this can confirm it");
  if (user && user->id == voter.name) {
    fail(Fault::refused, "{} asked for this, so another person must decide it", quote(voter.name));
  }
  fail(Fault::refused, "{} has none of the roles that may approve this: {}", quote(voter.name),
       fmt::join(wanted, ", "));
}

bool has_approved(const Round& round, const Approver& voter) {
  const auto is_held = [&](const std::string& role) {
    return std::any_of(round.given().begin(), round.given().end(), [&](const Round::Given& vote) {
      return !vote.revoked && vote.approver.name == voter.name &&
             (role.empty() || holds_role(vote.approver.roles, role));
    });
  };
  return is_held("") && std::all_of(voter.roles.begin(), voter.roles.end(), is_held);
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
                             "evidence", "decision", "iat", "note", "approver", "roles"});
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

std::string submit_vote(Ledger& ledger, std::string_view signed_vote) {
  const ForkGuard guard;
  const auto jws = envelope::Jws::parse(signed_vote, envelope::kApprovalType);
  const KeyRow key = ledger.read([&](View& view) {
    if (view.rows.get(row_key::passkey(jws.kid()))) {
      fail(Fault::refused, "the key {} is a passkey, and signs only through WebAuthn", jws.kid());
    }
    return require_voting_key(view, jws.kid());
  });
  if (!jws.signed_by(ledger.public_key(key))) {
    fail(Fault::refused, "the approval's signature does not match");
  }
  const Vote vote = Vote::from_statement(jws.payload());
  record_vote(ledger, vote, jws.kid(), {.approval = std::string(signed_vote)});
  return vote.terms.at("request").string();
}

bool record_vote(Ledger& ledger, const Vote& vote, const std::string& kid,
                 const records::Approval::Evidence& proof) {
  const Tag name = records::parse_request_name(vote.terms.at("request").string());
  bool added = false;
  ledger.write([&](ledger::Writer& writer) {
    const KeyRow key = require_voting_key(writer, kid);
    const Approver voter = voter_of(key, vote);
    const RequestRow row = ledger::require_request(writer.rows, name);
    if (!is_of_tenant(writer, voter, row.tenant)) {
      fail(Fault::refused, "the key {} is not registered for the tenant of this request", kid);
    }
    const Round round = waiting_round(writer, name, row, vote);
    check_voter(writer, round, voter);
    added = !vote.approves || !has_approved(round, voter);
    if (!added) return;

    records::Approval::Evidence evidence = proof;
    evidence.approver = voter.name;
    evidence.roles = voter.roles;
    evidence.note = vote.note;
    const std::string tenant = row.tenant ? round.shown().evidence.tenant : "";
    const records::Approval approval{
        vote.approves ? records::Choice::approve : records::Choice::decline, kid,
        key.role == Role::approval_service ? key.owner : ""};
    writer.append_to(
        name, row,
        {.body = approval, .state = vote.approves ? std::nullopt : std::optional(State::declined)},
        {records::to_members(evidence),
         round.asked().labels +
             std::string(records::user_label(writer.secret(), tenant, voter.name).view())});
  });
  return added;
}

}  // namespace wg::approvals
