#pragma once

#include "gate/ledger.hpp"

// The register of public keys. `by` names the operator, for the log.
namespace wg::gate {

struct Owner {
  Role role = Role::agent;
  std::string name;
  std::vector<std::string> roles;
};

// Adding a live key again for the same owner changes nothing. Returns the key as `list_keys` does.
json::Value add_key(Gate& gate, const crypto::PublicKey& key, const Owner& owner,
                    std::string_view by);
void register_key(Ledger& ledger, const crypto::PublicKey& key, const Owner& owner,
                  std::string_view by, const std::optional<PasskeyRow>& passkey = std::nullopt);
void check_owner(const Owner& owner);  // throws Fault::invalid

// {"keys": [{"kid", "alg", "role", "owner", "roles", "state", "added", "jwk", "passkey"?}]},
// oldest first.
json::Value list_keys(Gate& gate);

// Each returns {"keys": those that it changed, "closed": how many waiting requests that ended}.
json::Value retire_key(Gate& gate, std::string_view kid, std::string_view by);
json::Value revoke_key(Gate& gate, std::string_view kid, std::string_view by);
json::Value revoke_agent(Gate& gate, std::string_view agent, std::string_view by);

void each_key(store::Reader& rows,
              const std::function<void(std::string_view kid, const KeyRow& key)>& visit);

}  // namespace wg::gate
