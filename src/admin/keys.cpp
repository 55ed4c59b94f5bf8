#include "gate/keys.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gate/closures.hpp"
#include "gate/gate.hpp"
#include "log/checkpoint.hpp"

namespace wg::gate {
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
  return json::Object{{"added", format_time(row.added)},
                      {"alg", crypto::algorithm_name(row.algorithm)},
                      {"jwk", key.jwk()},
                      {"kid", key.kid()},
                      {"owner", row.owner},
                      {"role", name_of(row.role)},
                      {"roles", json::array_of(row.roles)},
                      {"state", name_of(row.state)}};
}

KeyRow require_key(store::Reader& rows, std::string_view kid) {
  auto row = find_row<KeyRow>(rows, row_key::key(kid));
  if (!row) fail(Fault::not_found, "this gate has no key {}; see `writgate key list`", quote(kid));
  return std::move(*row);
}

// A person's name is evidence; an agent's or a service's is not.
void name_owner(json::Object& body, Role role, const std::string& name) {
  body.set("role", name_of(role));
  if (role != Role::approver) body.set(role == Role::agent ? "agent" : "owner", name);
}

json::Value end_keys(Ledger& ledger, const std::vector<std::string>& kids, KeyState state,
                     std::string_view by) {
  json::Array changed;
  for (const std::string& kid : kids) {
    const KeyRow row = require_key(ledger.rows, kid);
    if (row.state >= state) continue;
    json::Object body{
        {"action", state == KeyState::retired ? "retire" : "revoke"}, {"by", by}, {"key", kid}};
    name_owner(body, row.role, row.owner);
    ledger.append("key", std::move(body));
    changed.push_back(describe_key(require_key(ledger.rows, kid)));
  }
  const std::size_t closed = state == KeyState::revoked ? close_requests_of(ledger, kids) : 0;
  return json::Object{{"closed", closed}, {"keys", std::move(changed)}};
}

json::Value end_key(Gate& gate, std::string_view kid, KeyState state, std::string_view by) {
  json::Value report;
  gate.write([&](Ledger& ledger) { report = end_keys(ledger, {std::string(kid)}, state, by); });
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
      !owner.roles.empty()) {
    fail(Fault::invalid, "only the key of an approver or an approval service has roles");
  }
}

void register_key(Ledger& ledger, const crypto::PublicKey& key, const Owner& owner,
                  std::string_view by, const std::optional<PasskeyRow>& passkey) {
  check_owner(owner);
  if (const auto known = find_row<KeyRow>(ledger.rows, row_key::key(key.kid()))) {
    if (known->state != KeyState::live) {
      fail(Fault::refused, "the key {} is {}, and cannot come back; generate a new one", key.kid(),
           name_of(known->state));
    }
    if (known->role == owner.role && known->owner == owner.name && known->roles == owner.roles)
      return;
    fail(Fault::refused,
         "the key {} is already registered, for the {} {}; a key has one owner and one role, and "
         "an approver's roles never change, so generate another",
         key.kid(), name_of(known->role), quote(known->owner));
  }
  const auto identity = get_row<Identity>(ledger.rows, row_key::kIdentity);
  if (log::VerifierKey::parse(identity.log_key).key.kid() == key.kid()) {
    fail(Fault::refused, "the key {} signs this gate's checkpoints; a key has one role", key.kid());
  }
  json::Object body{{"action", "add"}, {"by", by}, {"jwk", key.jwk()}, {"key", key.kid()}};
  name_owner(body, owner.role, owner.name);
  if (!owner.roles.empty()) body.set("roles", json::array_of(owner.roles));
  if (passkey) body.set("passkey", passkey->to_json());
  ledger.append("key", std::move(body), {json::Object{{"owner", owner.name}}});
}

json::Value add_key(Gate& gate, const crypto::PublicKey& key, const Owner& owner,
                    std::string_view by) {
  KeyRow row;
  gate.write([&](Ledger& ledger) {
    register_key(ledger, key, owner, by);
    row = require_key(ledger.rows, key.kid());
  });
  return describe_key(row);
}

void each_key(store::Reader& rows,
              const std::function<void(std::string_view kid, const KeyRow& key)>& visit) {
  rows.each(row_key::kKeys, [&](const store::Row& row) {
    visit(std::string_view(row.key).substr(row_key::kKeys.size()), unpack<KeyRow>(row.value));
    return true;
  });
}

json::Value list_keys(Gate& gate) {
  std::vector<KeyRow> rows;
  std::map<std::string, PasskeyRow> passkeys;
  gate.inspect([&](View& view) {
    view.rows.each(row_key::kPasskeys, [&](const store::Row& row) {
      passkeys.emplace(row.key, unpack<PasskeyRow>(row.value));
      return true;
    });
    each_key(view.rows, [&](std::string_view /*kid*/, const KeyRow& key) { rows.push_back(key); });
  });
  std::stable_sort(rows.begin(), rows.end(),
                   [](const KeyRow& a, const KeyRow& b) { return a.added < b.added; });
  json::Array keys;
  for (const KeyRow& row : rows) {
    json::Value& key = keys.emplace_back(describe_key(row));
    const auto passkey = passkeys.find(row_key::passkey(key.at("kid").string()));
    if (passkey != passkeys.end()) key.object().set("passkey", passkey->second.to_json());
  }
  return json::Object{{"keys", std::move(keys)}};
}

json::Value retire_key(Gate& gate, std::string_view kid, std::string_view by) {
  return end_key(gate, kid, KeyState::retired, by);
}

json::Value revoke_key(Gate& gate, std::string_view kid, std::string_view by) {
  return end_key(gate, kid, KeyState::revoked, by);
}

json::Value revoke_agent(Gate& gate, std::string_view agent, std::string_view by) {
  json::Value report;
  gate.write([&](Ledger& ledger) {
    std::vector<std::string> kids;
    each_key(ledger.rows, [&](std::string_view kid, const KeyRow& key) {
      if (key.role == Role::agent && key.owner == agent) kids.emplace_back(kid);
    });
    if (kids.empty()) fail(Fault::not_found, "this gate has no key of the agent {}", quote(agent));
    report = end_keys(ledger, kids, KeyState::revoked, by);
  });
  return report;
}

}  // namespace wg::gate
