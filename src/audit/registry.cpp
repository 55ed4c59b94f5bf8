#include "audit/registry.hpp"

#include <algorithm>

namespace wg::audit {
namespace {

constexpr std::size_t kMaxRegistryKeys = 10000;
constexpr std::size_t kMaxRegistryPolicies = 16;

std::string policy_text_key(std::string_view label) {
  return fmt::format("{}p{}", ledger::kUnloggedPrefix, label);
}

}  // namespace

bool Registry::may_change(std::string_view line) {
  // In a canonical line of these types, only a few short members come after it.
  constexpr std::string_view kMember = R"("type":")";
  const std::size_t place = line.rfind(kMember);
  if (place == std::string_view::npos) return false;
  line.remove_prefix(place + kMember.size());
  const std::string_view type = line.substr(0, line.find('"'));
  return type == records::KeyChange::kType || type == records::Activation::kType ||
         type == records::OwnersChange::kType || type == records::ClockMend::kType ||
         type == records::Upgrade::kType;
}

void Registry::add(const records::Record& record) {
  if (const auto* change = record.as<records::KeyChange>()) return add_key(record, *change);

  auto evidence = record.shows<records::Activation>();
  insist(evidence.has_value(), "its evidence is gone, and a policy's is never erased");
  const auto* activation = record.as<records::Activation>();
  if (activation == nullptr && !active_) return;
  auto after = std::make_unique<const ledger::ActivePolicy>(
      activation != nullptr ? add_policy(*activation, evidence->text) : active_->policy,
      std::move(evidence->generations));
  if (activation != nullptr && active_) check_counts_go_on(*after);
  for (const auto& [name, counter] : after->policy->counters) kinds_.insert(after->kind_of(name));
  active_ = std::move(after);
}

void Registry::add_key(const records::Record& record, const records::KeyChange& change) {
  using records::KeyState;
  using records::Role;
  const auto known = keys_.find(change.key);
  if (change.role == Role::helper) {
    insist(known == keys_.end() && change.action == records::KeyAction::revoke,
           "it does more with a helper's key than revoke it");
    keys_[change.key] = {{.role = Role::helper, .state = KeyState::revoked}};
    return;
  }
  if (change.action != records::KeyAction::add) {
    const KeyState state =
        change.action == records::KeyAction::retire ? KeyState::retired : KeyState::revoked;
    insist(known != keys_.end() && known->second.state < state, "it ends a key that is not in use");
    known->second.state = state;
    return;
  }
  insist(known == keys_.end(), "it adds a key that was added before");
  const auto evidence = record.shows<records::KeyChange>();
  insist(evidence.has_value(), "its evidence is gone, and a key's is never erased");
  insist(change.jwk.has_value(), "it does not hold its key");
  const auto added = change.passkey ? crypto::PublicKey::from_passkey_jwk(*change.jwk)
                                    : crypto::PublicKey::from_jwk(*change.jwk);
  insist(added.kid() == change.key, "its key has another id");
  insist(change.role == Role::approver ||
             (change.role == Role::agent ? record.agent : change.owner) == evidence->owner,
         "its evidence names another owner");
  keys_[change.key] = {
      {added.algorithm(), added.raw(), change.role, evidence->owner, change.roles, change.tenant},
      change.passkey ? std::optional(ledger::PasskeyRow::from(*change.passkey)) : std::nullopt};
}

std::shared_ptr<const policy::Policy> Registry::add_policy(const records::Activation& activation,
                                                           const std::optional<std::string>& text) {
  const std::string key = policy_text_key(activation.policy);
  const bool known = scratch_.rows().get(key).has_value();
  if (activation.rollback) {
    insist(known, "it rolls back to a policy that was never active");
  } else {
    insist(!known, "it activates a version that was active before");
    insist(text.has_value(), "its evidence does not hold its policy");
    scratch_.rows().put(key, *text);
  }
  auto added = policy(activation.policy);
  insist(added->digest == activation.digest && added->label() == activation.policy &&
             added->name == activation.name && added->version == activation.version,
         "its policy's text is not the one that it names");
  insist(added->tenants == activation.tenants, "it is wrong about its policy having tenants");
  return added;
}

// Otherwise an activation that changed nothing could start a limit again from zero.
void Registry::check_counts_go_on(const ledger::ActivePolicy& after) const {
  std::set<std::string_view> partial;
  for (const records::Generation& generation : active_->generations) {
    if (generation.since) partial.insert(generation.counter);
  }
  const auto& before = active_->policy->counters;
  for (const auto& [name, counter] : after.policy->counters) {
    const auto old = before.find(name);
    insist(old == before.end() || old->second.recipe != counter.recipe || partial.contains(name) ||
               after.kind_of(name) == active_->kind_of(name),
           "it starts a counter anew that it does not change");
  }
}

const Registry::Key& Registry::key(std::string_view kid) const {
  const auto known = keys_.find(kid);
  insist(known != keys_.end(), "it names a key that the log never registered");
  return known->second;
}

crypto::PublicKey Registry::public_key(const Key& key) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = public_keys_.find(key.raw); known != public_keys_.end()) {
    return known->second;
  }
  if (public_keys_.size() >= kMaxRegistryKeys) public_keys_.erase(public_keys_.begin());
  return public_keys_.emplace(key.raw, crypto::PublicKey::from_raw(key.algorithm, key.raw))
      .first->second;
}

const ledger::ActivePolicy& Registry::active() const {
  insist(active_ != nullptr, "no policy was active");
  return *active_;
}

const ledger::ActivePolicy& Registry::active(std::string_view label) const {
  insist(active_ && active_->policy->label() == label, "its policy was not the active one");
  return *active_;
}

std::shared_ptr<const policy::Policy> Registry::policy(const std::string& label) {
  if (const auto known = loaded_.find(label); known != loaded_.end()) return known->second;
  if (loaded_.size() >= kMaxRegistryPolicies) loaded_.clear();
  auto loaded = policy::load(scratch_.rows().get(policy_text_key(label)).value_or(""), "its policy",
                             Origin::stored);
  return loaded_[label] = std::move(loaded);
}

}  // namespace wg::audit
