#include "crypto/rsa.hpp"

#include <openssl/rsa.h>

#include "base/bytes.hpp"
#include "crypto/hash.hpp"
#include "crypto/signer.hpp"
#include "json/canonical.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

using testing::error_of;

static_assert(static_cast<int>(Algorithm::es256) == 0 &&
                  static_cast<int>(Algorithm::ed25519) == 1 &&
                  static_cast<int>(Algorithm::rs256) == 2,
              "stores hold these numbers");

json::Value rsa_jwk(std::string_view modulus, std::string_view exponent) {
  return json::Object{{"e", to_base64url(exponent)}, {"kty", "RSA"}, {"n", to_base64url(modulus)}};
}

const std::string kModulus(256, '\xff');
const std::string kExponent("\x01\x00\x01", 3);

TEST_CASE("an RSA key keeps its RFC 7638 thumbprint through the log and the store") {
  const json::Value jwk = rsa_jwk(kModulus, kExponent);
  const PublicKey key = PublicKey::from_passkey_jwk(jwk);
  CHECK(key.algorithm() == Algorithm::rs256);
  CHECK(key.kid() == to_base64url(sha256(json::canonical(jwk)).view()));
  CHECK(PublicKey::from_passkey_jwk(key.jwk()).raw() == key.raw());
  CHECK(PublicKey::from_raw(Algorithm::rs256, key.raw()).kid() == key.kid());
  CHECK_CONTAINS(error_of([&] { PublicKey::from_raw(Algorithm::rs256, key.raw() + 'x'); }), "DER");
}

TEST_CASE("a weak or misspelled RSA key is refused") {
  const auto refusal = [](const std::string& modulus, const std::string& exponent) {
    return error_of([&] { PublicKey::from_passkey_jwk(rsa_jwk(modulus, exponent)); });
  };
  CHECK_CONTAINS(refusal('\x7f' + kModulus.substr(1), kExponent), "has 2047 bits");
  CHECK_CONTAINS(refusal(std::string(1025, '\xff'), kExponent), "has 8200 bits");
  CHECK_CONTAINS(refusal(kModulus + '\x02', kExponent), "modulus is even");
  CHECK_CONTAINS(refusal('\0' + kModulus, kExponent), "the first not zero");
  for (const std::string& exponent : {std::string("\x01"), std::string("\x04"), kModulus}) {
    CHECK_CONTAINS(refusal(kModulus, exponent), "exponent must be odd");
  }
}

TEST_CASE("only a passkey may have an RSA key") {
  const json::Value jwk = rsa_jwk(kModulus, kExponent);
  CHECK_CONTAINS(error_of([&] { PublicKey::from_jwk(jwk); }), "P-256");
  CHECK_CONTAINS(error_of([&] { PublicKey::from_text(json::canonical(jwk)); }), "P-256");
  CHECK_CONTAINS(error_of([] { parse_algorithm("RS256"); }), "ES256");
  CHECK_CONTAINS(error_of([] { generate_memory_key(Algorithm::rs256); }), "only for passkeys");
}

TEST_CASE("RS256 is PKCS#1 v1.5 with SHA-256, and no other padding or hash") {
  const Pkey pair(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}));
  const auto sign = [&](const EVP_MD* hash, int padding) {
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
    EVP_PKEY_CTX* settings = nullptr;
    std::string signature(256, '\0');
    std::size_t size = signature.size();
    REQUIRE(EVP_DigestSignInit(context.get(), &settings, hash, nullptr, pair.get()) == 1);
    REQUIRE(EVP_PKEY_CTX_set_rsa_padding(settings, padding) == 1);
    REQUIRE(EVP_DigestSign(context.get(), unsigned_buffer(signature), &size, unsigned_data("text"),
                           4) == 1);
    return signature;
  };
  const PublicKey key = PublicKey::from_raw(Algorithm::rs256, encode_rsa_key(*pair));
  const std::string signature = sign(EVP_sha256(), RSA_PKCS1_PADDING);
  CHECK(key.verify("text", signature));
  CHECK_FALSE(key.verify("other", signature));
  for (const std::string& wrong :
       {sign(EVP_sha256(), RSA_PKCS1_PSS_PADDING), sign(EVP_sha3_256(), RSA_PKCS1_PADDING),
        '\0' + signature, signature.substr(1), std::string()}) {
    CHECK_FALSE(key.verify("text", wrong));
  }
}

}  // namespace
}  // namespace wg::crypto
