#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "crypto/public_key.hpp"
#include "webauthn/origin.hpp"

// A relying party's checks, from Web Authentication sections 7.1 and 7.2. User verification is
// always required, and attestation never is. A response is a JSON object of base64url strings,
// named as in the specification. A malformed one throws Fault::invalid, and a false one
// Fault::refused.
namespace wg::webauthn {

// What to offer in `pubKeyCredParams`, best first: ES256, EdDSA and RS256, by their COSE numbers.
inline constexpr std::array kCoseAlgorithms{-7, -8, -257};

struct Credential {
  std::string id;
  crypto::PublicKey key;
};

// `response` is {"clientDataJSON", "authenticatorData", "publicKey"}.
Credential verify_registration(const json::Value& response, const Origin& origin,
                               std::string_view challenge);

class Assertion {
 public:
  // `response` is {"id", "clientDataJSON", "authenticatorData", "signature", "userHandle"?}.
  explicit Assertion(const json::Value& response);

  // These three are only claims until `verify` returns.
  [[nodiscard]] const std::string& credential_id() const { return id_; }
  [[nodiscard]] const std::string& user_handle() const { return user_handle_; }
  [[nodiscard]] std::string challenge() const;

  // Returns the authenticator's signature counter, which is 0 if it keeps none.
  std::uint32_t verify(const Credential& credential, const Origin& origin,
                       std::string_view challenge) const;

 private:
  std::string id_;
  std::string client_data_;
  std::string authenticator_data_;
  std::string signature_;
  std::string user_handle_;
};

}  // namespace wg::webauthn
