#include "admin/owners.hpp"

#include <algorithm>

#include "admin/keys.hpp"
#include "admin/policies.hpp"

namespace wg::admin {
namespace {

// Those that this host believes in, so that new owners never take over one that was planted.
std::vector<records::KeyTerms> keys_in_use(const View& view) {
  std::vector<std::string> kids;
  ledger::each_key(view.rows,
                   [&](std::string_view kid, const KeyRow& /*key*/) { kids.emplace_back(kid); });
  std::vector<records::KeyTerms> keys;
  for (const std::string& kid : kids) {
    const auto key = view.ledger.trust().key(view, kid);
    if (key && key->state != KeyState::revoked) keys.push_back(key->terms(kid));
  }
  return keys;
}

// A key that a program holds would let that program sign for a person.
void check_owner_keys(const View& view, const records::Owners& owners) {
  for (const std::string& kid : owners.kids()) {
    const auto known = find_row<KeyRow>(view.rows, row_key::key(kid));
    if (known && (known->role != Role::approver || known->state == KeyState::revoked)) {
      fail(Fault::refused, "the key {} is revoked, or is the {} {}'s; an owner needs another", kid,
           name_of(known->role), quote(known->owner));
    }
  }
}

void record_owners(Writer& writer, const Proposal& proposal, std::vector<std::string> signed_by) {
  const records::Owners owners(proposal.proof.change);
  for (const records::KeyTerms& key : keys_in_use(writer)) {
    if (owners.took_over(key)) continue;
    fail(Fault::refused, "the key {} was added after {} was proposed. Propose it again", key.key,
         owners.change().id());
  }
  records::OwnersChange change{
      owners.digest(), owners.quorum(), {}, proposal.by, std::move(signed_by)};
  for (const auto& owner : owners.change().owners.value().owners)
    change.names.push_back(owner.name);
  writer.append({std::move(change)},
                {records::to_members(records::OwnersChange::Evidence{proposal.proof})});
}

void hold_new_owners(Ledger& ledger, const records::Change& change) {
  ledger.trust().hold(records::Owners(change));
  ledger.trust().take_note();
}

void carry_out(Ledger& ledger, const Proposal& proposal) {
  const records::Change& change = proposal.proof.change;
  if (const auto& terms = change.policy) {
    const Activation how{.by = proposal.by,
                         .reset_counts = terms->reset_counts,
                         .rename_resources = terms->rename_resources,
                         .proof = &proposal.proof};
    const auto policy = policy::load(proposal.text, terms->policy, Origin::stored);
    if (policy->digest != terms->digest)
      fail(Fault::store, "its text is not the one that was signed");
    switch_policy(ledger, policy, how, terms->rollback);
    return;
  }
  ledger.write([&](Writer& writer) {
    if (const auto& key = change.key) {
      register_key(writer, crypto::PublicKey::from_jwk(proposal.jwk.value()),
                   {key->role, key->name, key->roles, key->tenant}, proposal.by, std::nullopt,
                   &proposal.proof);
    } else {
      record_owners(writer, proposal, require_quorum(writer, &proposal.proof));
    }
    drop_proposal(writer, change.id());
  });
  if (change.owners) hold_new_owners(ledger, change);
}

}  // namespace

json::Value set_owners(Ledger& ledger, std::int64_t quorum, std::vector<records::OwnerKey> owners,
                       std::string_view by) {
  for (const records::OwnerKey& owner : owners) check_owner({.name = owner.name});
  Proposal proposal{.by = std::string(by)};
  records::Change& change = proposal.proof.change;
  change.owners = {quorum, std::move(owners)};
  std::optional<json::Object> proposed;
  ledger.catch_up();
  ledger.write([&](Writer& writer) {
    const ledger::Control control = writer.control();
    ledger.trust().require_policy(writer, control, writer.active(control).get());
    change.owners->keys = keys_in_use(writer);
    date_change(writer, change);
    check_owner_keys(writer, records::Owners(change));
    proposed.reset();
    if (ledger.trust().owners(writer)) {
      proposed = propose(writer, proposal);
    } else {
      record_owners(writer, proposal, {});
    }
  });
  if (proposed) return std::move(*proposed);
  hold_new_owners(ledger, change);
  return list_owners(ledger);
}

json::Value list_owners(Ledger& ledger) {
  const auto owners = ledger.inspect([&](const View& view) { return ledger.trust().owners(view); });
  return owners ? owners->to_json() : json::Object{{"owners", json::Array()}};
}

json::Value show_change(Ledger& ledger, std::string_view id) {
  return ledger.inspect([&](const View& view) -> json::Value {
    const Proposal proposal = find_proposal(view, id);
    json::Object shown = describe_change(view, proposal);
    const records::Change& change = proposal.proof.change;
    if (const auto owners = ledger.trust().owners(view);
        change.owners && owners && owners->digest() == change.from.owners) {
      shown.set("previous_terms", records::to_members(owners->change()));
    }
    if (!change.policy) return shown;
    shown.set("text", proposal.text);
    view.chained.each(row_key::kActivations, [&](const store::Row& row) {
      const ledger::PolicyRow version = unpack<ledger::ActivationRow>(row.value).policy;
      if (version.digest != change.from.policy) return true;
      shown.set("previous_text", ledger.policies().version(view.chained, version)->text);
      return false;
    });
    return shown;
  });
}

json::Value add_signature(Ledger& ledger, std::string_view id, std::string_view signature) {
  Proposal proposal;
  json::Object answer;
  ledger.write([&](Writer& writer) {
    proposal = find_proposal(writer, id);
    auto& [change, signatures, enrolment] = proposal.proof;
    require_current(writer, change);
    const auto owners = ledger.trust().owners(writer);
    const std::string name = owners->signer_of(signature, change);
    const auto is_theirs = [&](const std::string& one) {
      return owners->signer_of(one, proposal.proof.change) == name;
    };
    if (std::ranges::none_of(signatures, is_theirs)) signatures.emplace_back(signature);
    keep_proposal(writer, proposal);
    answer = describe_change(writer, proposal);
  });
  const bool has_quorum = answer.find("needs")->integer() == 0;
  if (has_quorum && !proposal.proof.change.invitation) carry_out(ledger, proposal);
  answer.set("applied", has_quorum);
  return answer;
}

json::Value drop_change(Ledger& ledger, std::string_view id) {
  json::Object dropped;
  ledger.write([&](Writer& writer) {
    dropped = describe_change(writer, find_proposal(writer, id));
    drop_proposal(writer, id);
  });
  return dropped;
}

}  // namespace wg::admin
