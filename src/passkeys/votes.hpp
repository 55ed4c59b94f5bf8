#pragma once

#include "approvals/votes.hpp"
#include "passkeys/passkeys.hpp"

// Approving, declining, resolving and cancelling with a passkey. The challenge for one statement is
// the SHA-256 of its canonical form. For several it is that of the array of their digests in hex.
namespace wg::passkeys {

constexpr std::size_t kMaxSelection = 100;

// {"statements", "options"}. Each of `votes` is {"terms", "decision", "note"?}.
json::Value begin_vote(Ledger& ledger, const webauthn::Origin& origin, std::string_view session,
                       const json::Array& votes);

// Throws Fault::refused unless the session's passkey signed exactly these statements. Then each is
// recorded on its own: {"requests": [{"request", "error"?, "repeat"?}]}, with an error where it did
// not count, and "repeat" where the person had approved already.
json::Value submit_passkey_vote(Ledger& ledger, const webauthn::Origin& origin,
                                std::string_view session, const json::Array& statements,
                                const json::Value& response);

// Checks the "passkey" member of a record's evidence against its key, and
// returns the statement that was signed. Throws Fault::refused or Fault::invalid.
json::Value verify_passkey_proof(const json::Value& proof, const PasskeyRow& row,
                                 const crypto::PublicKey& key);

}  // namespace wg::passkeys
