#pragma once

#include <openssl/opensslconf.h>

#include "base/bytes.hpp"
#include "crypto/p256_table.hpp"

namespace wg::crypto {

// Whether the tests of tables are skipped. They never are where tables are known to work.
inline bool lacks_tables() {
#if defined(__x86_64__) && !defined(OPENSSL_NO_DEPRECATED_3_0)
  return false;
#else
  const auto generator = from_hex(
      "046b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"
      "4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5");
  return P256Table::build(generator.value()) == nullptr;
#endif
}

}  // namespace wg::crypto
