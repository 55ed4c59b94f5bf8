#include "admin/keys.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "log/checkpoint.hpp"
#include "requests/closures.hpp"

namespace wg::admin {
namespace {

constexpr std::size_t kMaxOwnerName = 256;
constexpr std::size_t kMaxOwnerRoles = 100;

void check_owner_name(std::string_view name, std::string_view what) {
  if (name.empty() || name.size() > kMaxOwnerName || inert(name) != name ||
      trim_saved_text(name) != name) {
    fail(Fault::invalid, "{} must be 1 to {} bytes of visible text with no space around it, not {}",
         what, kMaxOwnerName, quote(name));
  }
}

json::Value describe_key(const KeyRow& row) {
  const auto key = crypto::PublicKey::from_raw(row.algorithm, row.raw);
  json::Object described{{"added", format_time(row.added)},
                         {"alg", crypto::algorithm_name(row.algorithm)},
                         {"jwk", key.jwk()},
                         {"kid", key.kid()},
                         {"owner", row.owner},
                         {"role", name_of(row.role)},
                         {"roles", json::array_of(row.roles)},
                         {"state", name_of(row.state)}};
  if (!row.tenant.empty()) described.set("tenant", row.tenant);
  return described;
}

KeyRow require_key(store::Reader& rows, std::string_view kid) {
  auto row = find_row<KeyRow>(rows, row_key::key(kid));
  if (!row) fail(Fault::not_found, "this gate has no key {}; see `writgate key list`", quote(kid));
  return std::move(*row);
}

// A person's name is evidence; an agent's or a service's is not.
records::Event key_event(records::KeyChange change, const std::string& owner) {
  const bool is_agent = change.role == Role::agent;
  if (!is_agent && change.role != Role::approver) change.owner = owner;
  return {.body = std::move(change), .agent = is_agent ? owner : ""};
}

json::Value end_keys(Writer& writer, const std::vector<std::string>& kids, KeyState state,
                     std::string_view by) {
  json::Array changed;
  for (const std::string& kid : kids) {
    const KeyRow row = require_key(writer.rows, kid);
    if (row.state >= state) continue;
    const auto action =
        state == KeyState::retired ? records::KeyAction::retire : records::KeyAction::revoke;
    writer.append(key_event({action, kid, row.role, std::string(by)}, row.owner));
    changed.push_back(describe_key(require_key(writer.rows, kid)));
  }
  const std::size_t closed =
      state == KeyState::revoked ? requests::close_requests_of(writer, kids) : 0;
  return json::Object{{"closed", closed}, {"keys", std::move(changed)}};
}

json::Value end_key(Ledger& ledger, std::string_view kid, KeyState state, std::string_view by) {
  json::Value report;
  ledger.write([&](Writer& writer) { report = end_keys(writer, {std::string(kid)}, state, by); });
  return report;
}

}  // namespace

void check_owner(const Owner& owner) {
  check_owner_name(owner.name, "the name of a key's owner");
  for (const std::string& role : owner.roles) check_owner_name(role, "a role");
  if (owner.roles.size() > kMaxOwnerRoles) {
    fail(Fault::invalid, "a key has at most {} roles", kMaxOwnerRoles);
  }
  if (owner.role == Role::approver && owner.roles.empty()) {
    fail(Fault::invalid, "an approver's key needs the approver's roles");
  }
  if (owner.role != Role::approver && owner.role != Role::approval_service &&
      (!owner.roles.empty() || !owner.tenant.empty())) {
    fail(Fault::invalid,
         "only the key of an approver or an approval service has roles or a tenant");
  }
  if (!owner.tenant.empty()) check_owner_name(owner.tenant, "a tenant");
}

void register_key(Writer& writer, const crypto::PublicKey& key, const Owner& owner,
                  std::string_view by, const std::optional<PasskeyRow>& passkey) {
  check_owner(owner);
  if (const auto known = find_row<KeyRow>(writer.rows, row_key::key(key.kid()))) {
    if (known->state != KeyState::live) {
      fail(Fault::refused, "the key {} is {}, and cannot come back; generate a new one", key.kid(),
           name_of(known->state));
    }
    if (known->role == owner.role && known->owner == owner.name && known->roles == owner.roles &&
        known->tenant == owner.tenant)
      return;
    fail(Fault::refused,
         "the key {} is already registered, for the {} {}; a key has one owner and one role, and "
         "an approver's roles never change, so generate another",
         key.kid(), name_of(known->role), quote(known->owner));
  }
  const auto identity = get_row<ledger::Identity>(writer.rows, row_key::kIdentity);
  if (log::VerifierKey::parse(identity.log_key).key.kid() == key.kid()) {
    fail(Fault::refused, "the key {} signs this gate's checkpoints; a key has one role", key.kid());
  }
  records::KeyChange change{.action = records::KeyAction::add,
                            .key = key.kid(),
                            .role = owner.role,
                            .by = std::string(by),
                            .jwk = key.jwk(),
                            .roles = owner.roles,
                            .tenant = owner.tenant};
  if (passkey) change.passkey = passkey->logged();
  writer.append(key_event(std::move(change), owner.name),
                {records::to_members(records::KeyChange::Evidence{owner.name})});
}

json::Value add_key(Ledger& ledger, const crypto::PublicKey& key, const Owner& owner,
                    std::string_view by) {
  KeyRow row;
  ledger.write([&](Writer& writer) {
    register_key(writer, key, owner, by);
    row = require_key(writer.rows, key.kid());
  });
  return describe_key(row);
}

json::Value list_keys(Ledger& ledger) {
  std::vector<KeyRow> rows;
  std::map<std::string, PasskeyRow> passkeys;
  ledger.inspect([&](View& view) {
    rows.clear();
    view.rows.each(row_key::kPasskeys, [&](const store::Row& row) {
      passkeys.emplace(row.key, unpack<PasskeyRow>(row.value));
      return true;
    });
    ledger::each_key(view.rows,
                     [&](std::string_view /*kid*/, const KeyRow& key) { rows.push_back(key); });
  });
  std::stable_sort(rows.begin(), rows.end(),
                   [](const KeyRow& a, const KeyRow& b) { return a.added < b.added; });
  json::Array keys;
  for (const KeyRow& row : rows) {
    json::Value& key = keys.emplace_back(describe_key(row));
    const auto passkey = passkeys.find(row_key::passkey(key.at("kid").string()));
    if (passkey != passkeys.end())
      key.object().set("passkey", records::to_members(passkey->second.logged()));
  }
  return json::Object{{"keys", std::move(keys)}};
}

json::Value retire_key(Ledger& ledger, std::string_view kid, std::string_view by) {
  return end_key(ledger, kid, KeyState::retired, by);
}

json::Value revoke_key(Ledger& ledger, std::string_view kid, std::string_view by) {
  return end_key(ledger, kid, KeyState::revoked, by);
}

json::Value revoke_agent(Ledger& ledger, std::string_view agent, std::string_view by) {
  json::Value report;
  ledger.write([&](Writer& writer) {
    std::vector<std::string> kids;
    ledger::each_key(writer.rows, [&](std::string_view kid, const KeyRow& key) {
      if (key.role == Role::agent && key.owner == agent) kids.emplace_back(kid);
    });
    if (kids.empty()) fail(Fault::not_found, "this gate has no key of the agent {}", quote(agent));
    report = end_keys(writer, kids, KeyState::revoked, by);
  });
  return report;
}

}  // namespace wg::admin
