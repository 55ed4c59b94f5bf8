#pragma once

#include <openssl/ec.h>

#include <memory>
#include <string_view>

#include "base/bytes.hpp"
#include "crypto/openssl.hpp"

namespace wg::crypto {

// Verifies ECDSA for one P-256 key with two fixed-base multiplications: OpenSSL's own table serves
// the generator, and one that it builds here serves the key. Safe in any thread.
class P256Table {
 public:
  using Group = Owned<EC_GROUP, EC_GROUP_free>;

  // `point` is uncompressed. Takes tens of milliseconds. Null where OpenSSL cannot build one.
  static std::shared_ptr<const P256Table> build(std::string_view point);
  P256Table(Group curve, Group keyed) : curve_(std::move(curve)), keyed_(std::move(keyed)) {}

  [[nodiscard]] bool verify(const Digest& digest, std::string_view signature) const;

 private:
  Group curve_;
  Group keyed_;  // the same curve, with the key as its generator
};

}  // namespace wg::crypto
