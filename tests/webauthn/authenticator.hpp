#pragma once

#include "base/bytes.hpp"
#include "crypto/signer.hpp"
#include "webauthn/ceremony.hpp"

namespace wg::testing {

// A browser and a passkey that can be made to say what no real pair would. tests/console holds
// what real ones say.
struct Authenticator {
  explicit Authenticator(crypto::Algorithm algorithm = crypto::Algorithm::es256);

  [[nodiscard]] json::Value create(std::string_view challenge) const;
  [[nodiscard]] json::Value get(std::string_view challenge) const;
  [[nodiscard]] webauthn::Credential credential() const { return {id, key->public_key()}; }

  std::shared_ptr<crypto::Signer> key;
  std::string id;
  std::string user_handle;
  std::string rp_id = "gate.example";
  json::Object client{{"crossOrigin", false}, {"origin", "https://gate.example"}};
  unsigned flags = 0x05;
  std::uint32_t counter = 0;
};

inline const webauthn::Origin& example_origin() {
  static const auto origin = webauthn::Origin::parse("https://gate.example");
  return origin;
}

}  // namespace wg::testing
