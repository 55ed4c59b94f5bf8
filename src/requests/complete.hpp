#pragma once

#include "crypto/signer.hpp"
#include "gate/outcome.hpp"

namespace wg::gate {

// Records what came of a write, with a receipt. `failed` means that nothing happened. `key` is the
// dedicated executor's, or null for the gate's own receipt key.
// The outcome is the reply for the agent: `execute` with its state, result and receipt, or
// `replayed` if this very result was recorded before.
Outcome complete(Gate& gate, std::string_view request, bool failed, const json::Value& result,
                 const crypto::Signer* key);

// A person's finding on a request in doubt.
Outcome resolve(Gate& gate, std::string_view request, bool failed, std::string_view note,
                std::string_view by);

// Checks a receipt against a public key, and `result` against the receipt if it is given.
// Returns {"ok": true, "claims"} or {"ok": false, "problem"}.
json::Value verify_receipt(std::string_view receipt, const crypto::PublicKey& key,
                           const json::Value* result);

}  // namespace wg::gate
