#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "crypto/public_key.hpp"

namespace wg::crypto {

// A private key, wherever it is kept. Safe in any thread, and in a forked child.
class Signer {
 public:
  virtual ~Signer() = default;
  [[nodiscard]] virtual const PublicKey& public_key() const = 0;
  // What PublicKey::verify accepts. Throws Fault::key.
  [[nodiscard]] virtual std::string sign(std::string_view message) const = 0;
};

// Throws Fault::invalid for RS256, with which Writgate never signs.
void require_signing_algorithm(Algorithm algorithm);

// A new key that lives only in this process.
std::unique_ptr<Signer> generate_memory_key(Algorithm algorithm);
// The Ed25519 key that a secret stands for.
std::unique_ptr<Signer> seeded_key(const Digest& seed);
// Writes a new PKCS#8 PEM file of mode 0600. Never overwrites.
std::unique_ptr<Signer> generate_pem_key(const std::string& path, Algorithm algorithm);
std::unique_ptr<Signer> open_pem_key(const std::string& path);

}  // namespace wg::crypto
