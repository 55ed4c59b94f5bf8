#include "crypto/rsa.hpp"

#include <openssl/core_names.h>
#include <openssl/param_build.h>

#include "base/bytes.hpp"

namespace wg::crypto {
namespace {

constexpr int kMinRsaBits = 2048;
constexpr int kMaxRsaBits = 8192;
constexpr int kMaxExponentBits = 64;  // OpenSSL verifies with no longer one on a large modulus

Bignum rsa_number(const EVP_PKEY& key, const char* name) {
  BIGNUM* found = nullptr;
  if (EVP_PKEY_get_bn_param(&key, name, &found) != 1) {
    fail_openssl(Fault::invalid, "the RSA key has no modulus or exponent");
  }
  return Bignum(found);
}

std::string bignum_bytes(const Bignum& number) {
  std::string bytes(BN_num_bytes(number.get()), '\0');
  BN_bn2bin(number.get(), unsigned_buffer(bytes));
  return bytes;
}

Bignum bignum_of(std::string_view bytes) {
  return Bignum(
      allocated(BN_bin2bn(unsigned_data(bytes), static_cast<int>(bytes.size()), nullptr)));
}

}  // namespace

Pkey read_rsa_key(std::string_view raw) {
  const ErrorScope errors;
  const unsigned char* start = unsigned_data(raw);
  Pkey key(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &start, static_cast<long>(raw.size())));
  if (!key || encode_rsa_key(*key) != raw) {
    fail_openssl(Fault::invalid, "an RSA public key must be an RSAPublicKey in DER");
  }
  const Bignum modulus = rsa_number(*key, OSSL_PKEY_PARAM_RSA_N);
  const Bignum exponent = rsa_number(*key, OSSL_PKEY_PARAM_RSA_E);
  if (const int bits = BN_num_bits(modulus.get()); bits < kMinRsaBits || bits > kMaxRsaBits) {
    fail(Fault::invalid, "the RSA key has {} bits; it must have {} to {}", bits, kMinRsaBits,
         kMaxRsaBits);
  }
  if (BN_is_odd(modulus.get()) == 0) fail(Fault::invalid, "the RSA key's modulus is even");
  // Anyone can sign for an exponent of 1.
  if (BN_is_odd(exponent.get()) == 0 || BN_is_one(exponent.get()) == 1 ||
      BN_num_bits(exponent.get()) > kMaxExponentBits) {
    fail(Fault::invalid, "the RSA key's exponent must be odd, at least 3 and at most {} bits long",
         kMaxExponentBits);
  }
  return key;
}

RsaNumbers rsa_numbers(const EVP_PKEY& key) {
  const ErrorScope errors;
  return {bignum_bytes(rsa_number(key, OSSL_PKEY_PARAM_RSA_N)),
          bignum_bytes(rsa_number(key, OSSL_PKEY_PARAM_RSA_E))};
}

std::string encode_rsa_key(const EVP_PKEY& key) {
  const ErrorScope errors;
  unsigned char* der = nullptr;
  const int size = i2d_PublicKey(&key, &der);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(
      der, [](void* bytes) { OPENSSL_free(bytes); });
  if (size <= 0) fail_openssl(Fault::invalid, "OpenSSL could not encode the RSA key");
  return {reinterpret_cast<const char*>(der), static_cast<std::size_t>(size)};
}

std::string encode_rsa_key(const RsaNumbers& numbers) {
  const ErrorScope errors;
  const Bignum modulus = bignum_of(numbers.modulus);
  const Bignum exponent = bignum_of(numbers.exponent);
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(allocated(OSSL_PARAM_BLD_new()));
  if (OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get()) != 1 ||
      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get()) != 1) {
    throw std::bad_alloc();
  }
  const Owned<OSSL_PARAM, OSSL_PARAM_free> parameters(
      allocated(OSSL_PARAM_BLD_to_param(builder.get())));
  const Pkey key = public_key_from("RSA", parameters.get());
  if (!key) fail_openssl(Fault::invalid, "the numbers are not an RSA key");
  return encode_rsa_key(*key);
}

}  // namespace wg::crypto
