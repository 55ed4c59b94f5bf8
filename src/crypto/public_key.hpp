#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace wg::crypto {

// The numbers are stored. Only a passkey has an RS256 key.
enum class Algorithm { es256, ed25519, rs256 };
std::string_view algorithm_name(Algorithm algorithm);  // "ES256", "Ed25519" or "RS256"
// Takes "ES256", "Ed25519" and "EdDSA". Throws Fault::invalid for any other, "RS256" included.
Algorithm parse_algorithm(std::string_view name);

// A validated public key. Copies are cheap, share one state and are safe in any thread.
// The factories throw Fault::invalid.
class PublicKey {
 public:
  // An uncompressed SEC 1 point (65 bytes) for ES256, the 32 bytes of an Ed25519 key, or a DER
  // RSAPublicKey of 2048 to 8192 bits.
  static PublicKey from_raw(Algorithm algorithm, std::string_view raw);
  // This and from_text refuse RSA.
  static PublicKey from_jwk(const json::Value& jwk);
  // The content of a key file as people save it: a JWK or a PEM public key. Refuses a private key.
  static PublicKey from_text(std::string_view text);
  // These two also take RSA: a passkey's key as the log records it, and as a browser gives it (a
  // DER SubjectPublicKeyInfo).
  static PublicKey from_passkey_jwk(const json::Value& jwk);
  static PublicKey from_passkey_der(std::string_view info);

  [[nodiscard]] Algorithm algorithm() const;
  [[nodiscard]] const std::string& raw() const;
  [[nodiscard]] const std::string& kid() const;  // RFC 7638 thumbprint, in base64url
  [[nodiscard]] json::Value jwk() const;         // with "kid"

  // `signature` is 64 bytes: r and s for ES256, which hashes `message` with SHA-256. For RS256
  // (PKCS#1 v1.5 with SHA-256) it is as long as the modulus.
  [[nodiscard]] bool verify(std::string_view message, std::string_view signature) const;

  // A busy ES256 key gets a table in the background, which makes `verify` over twice as fast. Use
  // is counted across a key's copies, so keep the key and do not make it anew for each call. For
  // benchmarks: returns once the key has its table, or false if it cannot have one, as when
  // OpenSSL is configured to verify with another provider than its default one.
  bool wait_for_table() const;

 private:
  struct State;
  explicit PublicKey(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

}  // namespace wg::crypto
