#pragma once

#include <string>
#include <string_view>

#include "crypto/openssl.hpp"

// RSA public keys, which only passkeys have. Their raw form is a DER RSAPublicKey (RFC 8017 A.1.1).
namespace wg::crypto {

// Big-endian, with no leading zeros.
struct RsaNumbers {
  std::string modulus;
  std::string exponent;
};

// Throws Fault::invalid unless `raw` is the one spelling of a key of 2048 to 8192 bits.
Pkey read_rsa_key(std::string_view raw);
RsaNumbers rsa_numbers(const EVP_PKEY& key);

// The raw form. Neither checks the key.
std::string encode_rsa_key(const EVP_PKEY& key);
std::string encode_rsa_key(const RsaNumbers& numbers);

}  // namespace wg::crypto
