#include "ledger/apply.hpp"
#include "json/canonical.hpp"

namespace wg::ledger {
namespace {

void keep_proof(store::Draft& rows, std::string_view key, const json::Value* evidence) {
  const json::Value* proof = evidence != nullptr ? evidence->find("proof") : nullptr;
  if (proof != nullptr) rows.put(key, json::canonical(*proof));
}

void apply_key(store::Draft& rows, const crypto::Secret* secret, const records::KeyChange& change,
               Time time, const json::Value* evidence) {
  const std::string key = row_key::key(change.key);
  auto row = get_row<KeyRow>(rows, key);
  // Retiring a row that someone has forged does not make it the gate's own.
  const bool seals = secret != nullptr && (change.action != records::KeyAction::retire ||
                                           is_sealed(*secret, change.key, row));
  if (change.action == records::KeyAction::add) {
    if (evidence == nullptr || !change.jwk) {
      fail(Fault::invalid, "a key's record has lost its key or its evidence");
    }
    const auto public_key = change.passkey ? crypto::PublicKey::from_passkey_jwk(*change.jwk)
                                           : crypto::PublicKey::from_jwk(*change.jwk);
    row = {.algorithm = public_key.algorithm(),
           .raw = public_key.raw(),
           .role = change.role,
           .owner = records::from_members<records::KeyChange::Evidence>(*evidence).owner,
           .roles = change.roles,
           .tenant = change.tenant,
           .added = time};
    keep_proof(rows, row_key::key_proof(change.key), evidence);
    if (change.passkey) {
      const auto passkey = PasskeyRow::from(*change.passkey);
      rows.put(row_key::passkey(public_key.kid()), pack(passkey));
      rows.put(row_key::credential(passkey.credential), pack(public_key.kid()));
    }
  } else {
    if (change.role == Role::helper) row = {.role = Role::helper, .added = time};
    row.state = change.action == records::KeyAction::retire ? KeyState::retired : KeyState::revoked;
  }
  if (seals) row.seal = seal_for(*secret, change.key, row);
  rows.put(key, pack(row));
}

void apply_brake(const std::string& capability, bool pausing, Control& control) {
  if (capability.empty()) {
    control.paused = pausing;
    return;
  }
  std::erase(control.paused_capabilities, capability);
  if (pausing) control.paused_capabilities.push_back(capability);
}

void apply_restore(const records::Restore& restore, Time time, Control& control) {
  control.restored = true;
  control.restored_at = restore.clock.value_or(time);
  control.mandate.restored = std::max(control.mandate.restored + Duration(1), control.restored_at);
  // A record of format 1 has no `clock`, and meant its own time.
  if (restore.not_before || !restore.clock) {
    control.not_before = unix_seconds(restore.not_before.value_or(time));
  }
}

// False for a record that leaves the row as it is.
bool apply_to_control(const Event& event, Control& control) {
  if (const auto* init = event.as<records::Init>()) {
    control.format = init->format;
  } else if (event.sets_counters()) {
    if (const auto* upgrade = event.as<records::Upgrade>()) control.format = upgrade->format;
    if (control.activation > 0 || event.is<records::Activation>()) ++control.activation;
    control.activated = event.time;
    const auto* activation = event.as<records::Activation>();
    if (activation != nullptr) {
      control.had_tenants = control.had_tenants || activation->tenants;
      control.mandate.basis.policy = activation->digest;
      ++control.mandate.basis.serial;
    }
    if (event.is<records::ClockMend>() && control.restored_at > event.time) {
      control.restored_at = event.time;
      control.not_before = std::min(control.not_before, unix_seconds(event.time));
    }
  } else if (const auto* change = event.as<records::OwnersChange>()) {
    control.mandate.basis.owners = change->owners;
    ++control.mandate.basis.serial;
  } else if (event.is<records::Pause>()) {
    apply_brake(event.capability, true, control);
  } else if (const auto* unpause = event.as<records::Unpause>()) {
    apply_brake(event.capability, false, control);
    if (unpause->reconciled && event.capability.empty()) control.restored = false;
  } else if (const auto* restore = event.as<records::Restore>()) {
    apply_restore(*restore, event.time, control);
  } else if (const auto* trust = event.as<records::StorageTrust>()) {
    control.trusts_storage = trust->durable;
  } else {
    return false;
  }
  return true;
}

}  // namespace

Effects apply_event(store::Draft& rows, const crypto::Secret* secret, const Event& event,
                    const json::Value* evidence, const records::Sealed* sealed) {
  if (event.request) {
    return apply_to_request(rows, event, sealed != nullptr ? &sealed->binding : nullptr);
  }
  Effects effects;
  if (const auto* init = event.as<records::Init>()) {
    Identity identity{init->gate, init->audience, init->log_key, init->secret_check};
    if (secret != nullptr) identity.seal = seal_for(*secret, row_key::kIdentity, identity);
    rows.put(row_key::kIdentity, pack(identity));
  } else if (event.is<records::Activation>()) {
    keep_proof(rows, row_key::kProofs, evidence);
  } else if (const auto* owners = event.as<records::OwnersChange>()) {
    keep_proof(rows, row_key::owners_proof(owners->owners), evidence);
    rows.remove(row_key::kProofs);
  } else if (const auto* change = event.as<records::KeyChange>()) {
    apply_key(rows, secret, *change, event.time, evidence);
  } else if (const auto* revocation = event.as<records::WritRevocation>()) {
    const std::string key = row_key::revoked_links(revocation->writ);
    auto links = get_row<RevokedLinks>(rows, key);
    links.push_back(revocation->writ);
    rows.put(key, pack(links));
  } else if (event.is<records::Recount>() && sealed != nullptr) {
    for (const auto& request : sealed->ended) apply_recount(rows, request, event.time, effects);
  }
  auto control = get_row<Control>(rows, row_key::kControl);
  const Mandate before = control.mandate;
  if (apply_to_control(event, control)) {
    if (secret != nullptr && control.mandate != before && is_sealed(*secret, before)) {
      control.mandate.seal = seal_for(*secret, row_key::kControl, control.mandate);
    }
    rows.put(row_key::kControl, pack(control));
    effects.activation = control.activation;
  }
  return effects;
}

void apply_record(store::Draft& rows, const crypto::Secret& secret, const Record& record,
                  std::string_view line, const records::Sealed* sealed) {
  const Effects effects =
      apply_event(rows, &secret, record, record.evidence ? &*record.evidence : nullptr, sealed);
  auto head = get_row<Head>(rows, row_key::kHead);
  apply_place(rows, head, record, effects, line);
}

}  // namespace wg::ledger
