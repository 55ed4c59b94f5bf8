#pragma once

#include "gate/approvals.hpp"
#include "gate/passkeys.hpp"

// Approving and declining with a passkey. The challenge for one statement is the SHA-256 of its
// canonical form. For several it is that of the array of their digests in hex.
namespace wg::gate {

constexpr std::size_t kMaxSelection = 100;

// {"statements", "options"}. Each of `votes` is {"terms", "decision", "note"?}.
json::Value begin_vote(Gate& gate, const webauthn::Origin& origin, std::string_view session,
                       const json::Array& votes);

// Throws Fault::refused unless the session's passkey signed exactly these statements. Then each is
// recorded on its own: {"requests": [{"request", "error"?}]}, with an error where it did not count.
json::Value submit_passkey_vote(Gate& gate, const webauthn::Origin& origin,
                                std::string_view session, const json::Array& statements,
                                const json::Value& response);

// Checks the "passkey" member of an approval's evidence against the "passkey" member of its key's
// record, and returns the statement that was signed. Throws Fault::refused or Fault::invalid.
json::Value verify_passkey_proof(const json::Value& proof, const json::Value& registration,
                                 const crypto::PublicKey& key);

}  // namespace wg::gate
