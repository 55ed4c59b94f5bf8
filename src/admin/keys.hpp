#pragma once

#include "admin/changes.hpp"
#include "ledger/ledger.hpp"

// The register of public keys. `by` names the operator, for the log.
namespace wg::admin {

using ledger::find_row;
using ledger::get_row;
using ledger::KeyRow;
using ledger::Ledger;
using ledger::PasskeyRow;
using ledger::View;
using ledger::Writer;
using records::KeyState;
using records::Role;
namespace row_key = ledger::row_key;

struct Owner {
  Role role = Role::agent;
  std::string name;
  std::vector<std::string> roles;
  std::string tenant;  // of an approver or an approval service; "*" for all

  [[nodiscard]] records::KeyTerms terms(std::string kid) const {
    return {std::move(kid), role, name, roles, tenant};
  }
};

// Adding a live key again for the same owner changes nothing. Returns the key as `list_keys` does
// or, on a gate with owners, what `propose` does.
json::Value add_key(Ledger& ledger, const crypto::PublicKey& key, const Owner& owner,
                    std::string_view by);
// Throws Fault::refused on a gate with owners, unless `proof` has their quorum for just this.
void register_key(Writer& writer, const crypto::PublicKey& key, const Owner& owner,
                  std::string_view by, const std::optional<PasskeyRow>& passkey = std::nullopt,
                  const records::Proof* proof = nullptr);
void check_owner(const Owner& owner);  // throws Fault::invalid

// {"keys": [{"kid", "alg", "role", "owner", "roles", "state", "added", "jwk", "tenant"?,
// "passkey"?, "refused"?}]}, oldest first.
json::Value list_keys(Ledger& ledger);

// Each returns {"keys": those that it changed, "closed": how many waiting requests that ended}.
json::Value retire_key(Ledger& ledger, std::string_view kid, std::string_view by);
json::Value revoke_key(Ledger& ledger, std::string_view kid, std::string_view by);
// The same for a key that a writ may have been handed to, even if no request has shown it yet.
json::Value revoke_helper(Ledger& ledger, std::string_view kid, std::string_view by);
json::Value revoke_agent(Ledger& ledger, std::string_view agent, std::string_view by);

// Ends a link of a writ, and each below it. Returns {"id", "closed", "used"}: the last is whether
// the log has a request under it.
json::Value revoke_writ(Ledger& ledger, std::string_view id, std::string_view by);

}  // namespace wg::admin
