#include "audit/ownership.hpp"

#include "audit/registry.hpp"

namespace wg::audit {

const records::Change& Ownership::check(const std::optional<records::Proof>& proof,
                                        const std::vector<std::string>& signed_by,
                                        const records::Basis& basis) {
  insist(proof.has_value(), "it widens a gate that has owners, and none of them signed it");
  insist(owners_.value().check(*proof) == signed_by, "it names other owners than those who signed");
  const records::Change& change = proof->change;
  insist(
      change.invitation ? used_invitations_.insert(change.digest()).second : change.from == basis,
      "its owners signed it for another state of the gate");
  ++changes_;
  return change;
}

void Ownership::add_owners(const records::Record& record, const records::OwnersChange& change,
                           std::string_view gate, const records::Basis& basis) {
  const auto evidence = record.shows<records::OwnersChange>();
  insist(evidence.has_value(), "its evidence is gone, and that of owners is never erased");
  records::Owners next(evidence->proof.change);
  std::vector<std::string> names;
  for (const auto& owner : next.change().owners.value().owners) names.push_back(owner.name);
  insist(next.digest() == change.owners && next.quorum() == change.quorum &&
             names == change.names && next.change().gate == gate && next.change().from == basis,
         "its evidence is of other owners");
  if (owners_) {
    check(evidence->proof, change.signed_by, basis);
  } else {
    insist(change.signed_by.empty(), "it names owners who signed, and the gate had none");
    since_ = record.index;
  }
  if (held_ && !held_since_ && held_->are(next)) held_since_ = record.index;
  owners_ = std::move(next);
}

void Ownership::add(const records::Record& record, std::string_view gate,
                    const records::Basis& basis) {
  constexpr std::string_view kOther = "its owners signed another change";
  constexpr std::string_view kNobody = "it names owners who signed, where none had to";
  if (const auto* change = record.as<records::OwnersChange>()) {
    add_owners(record, *change, gate, basis);
  } else if (const auto* key = record.as<records::KeyChange>()) {
    if (!owners_ || key->action != records::KeyAction::add) {
      return insist(key->signed_by.empty(), kNobody);
    }
    const auto evidence = record.shows<records::KeyChange>().value();
    const records::Change& signed_change = check(evidence.proof, key->signed_by, basis);
    const auto& invitation = signed_change.invitation;
    insist(evidence.proof.value().covers(
               {key->key, key->role, evidence.owner, key->roles, key->tenant}) &&
               (invitation ? key->passkey && key->passkey->origin == invitation->origin
                           : !key->passkey),
           kOther);
  } else if (const auto* activation = record.as<records::Activation>()) {
    if (!owners_) return insist(activation->signed_by.empty(), kNobody);
    const auto evidence = record.shows<records::Activation>().value();
    const auto& terms = check(evidence.proof, activation->signed_by, basis).policy;
    insist(terms && terms->digest == activation->digest &&
               terms->rollback == activation->rollback &&
               (terms->reset_counts || !activation->reset_counts) &&
               (terms->rename_resources || !activation->rename_resources),
           kOther);
  }
}

std::optional<json::Value> Ownership::to_json() const {
  if (!owners_) return std::nullopt;
  json::Array names;
  for (const auto& owner : owners_->change().owners.value().owners) names.emplace_back(owner.name);
  return json::Object{{"changes", changes_},
                      {"held", held_since_.has_value()},
                      {"names", std::move(names)},
                      {"quorum", owners_->quorum()},
                      {"since", held_since_.value_or(since_)}};
}

}  // namespace wg::audit
