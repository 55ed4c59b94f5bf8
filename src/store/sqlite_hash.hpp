#pragma once

#include <endian.h>
#include <sodium.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace wg::store {

// SipHash-2-4 under a key of zeros. Files hold it. A collision costs only time.
inline std::uint64_t stored_hash(std::string_view bytes) {
  constexpr std::array<unsigned char, crypto_shorthash_siphash24_KEYBYTES> kKey{};
  std::uint64_t hash = 0;
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(&hash), unsigned_data(bytes),
                             bytes.size(), kKey.data());
  return le64toh(hash);
}

// Names one version of something in the file, for caches. A count would come round again after a
// rollback, or when an older file is put back.
inline std::uint64_t random_token() {
  start_sodium();
  std::uint64_t token = 0;
  randombytes_buf(&token, sizeof token);
  return token;
}

}  // namespace wg::store
