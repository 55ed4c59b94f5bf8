#pragma once

#include "admin/keys.hpp"
#include "passkeys/tickets.hpp"
#include "webauthn/ceremony.hpp"

// Passkeys in the register of keys, and how a person comes to have one. "options" in an answer is
// for the browser's navigator.credentials, with its bytes in base64url.
namespace wg::passkeys {

// How long a person has to touch their passkey.
constexpr Duration kCeremonyTime = std::chrono::minutes(5);

// {"token", "link", "expires"}. It cancels the person's earlier link. On a gate with owners it adds
// what admin::propose returns, and the link works once they have signed.
json::Value invite(Ledger& ledger, const admin::Owner& person, const webauthn::Origin& origin,
                   Duration life, std::string_view by);
// {"name", "roles", "options"}. It leaves the link unused.
json::Value begin_enrolment(Ledger& ledger, const webauthn::Origin& origin, std::string_view token);
// Uses the link up, and returns {"kid", "name", "roles"}.
json::Value enrol(Ledger& ledger, const webauthn::Origin& origin, std::string_view token,
                  const json::Value& response);

// A registered passkey that is live.
struct Passkey {
  std::string kid;
  KeyRow key;
  webauthn::Origin origin;
  webauthn::Credential credential;

  // Both throw Fault::refused for one that is unknown, retired, revoked or of another origin.
  static Passkey named(const View& view, const webauthn::Origin& origin, std::string_view kid);
  static Passkey of(const View& view, const webauthn::Origin& origin,
                    const webauthn::Assertion& assertion);

  [[nodiscard]] json::Object describe() const;  // {"kid", "name", "roles", "tenant"?}
  // Verifies an assertion, and returns its signature counter.
  [[nodiscard]] std::uint32_t verify(const Ledger& ledger, const webauthn::Assertion& assertion,
                                     std::string_view challenge) const;
  // Refuses a counter that has not risen, which shows a copied authenticator or a replay.
  void count_use(Writer& writer, std::uint32_t counter) const;
};

// For navigator.credentials.get. With no `only`, the person picks any passkey of theirs.
json::Object assertion_options(const webauthn::Origin& origin, std::string_view challenge,
                               const Passkey* only);

}  // namespace wg::passkeys
