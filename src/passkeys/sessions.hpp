#pragma once

#include "passkeys/passkeys.hpp"

// Signing in with a passkey. A session lets its holder read, and never approves anything.
namespace wg::passkeys {

// {"options"}. It stores nothing, so strangers cannot fill the disk by asking.
json::Value begin_sign_in(Ledger& ledger, const webauthn::Origin& origin);
// {"session", "kid", "name", "roles"}.
json::Value sign_in(Ledger& ledger, const webauthn::Origin& origin, const json::Value& response);
void sign_out(Ledger& ledger, std::string_view session);

// Throws Fault::refused when the session has ended, as it does with its passkey.
Passkey session_passkey(const View& view, const webauthn::Origin& origin, std::string_view session);
// {"kid", "name", "roles", "csrf"}.
json::Value describe_session(Ledger& ledger, const webauthn::Origin& origin,
                             std::string_view session);

}  // namespace wg::passkeys
