// Reads public keys from JWK, PEM and DER.
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <array>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "crypto/openssl.hpp"
#include "crypto/public_key.hpp"
#include "crypto/rsa.hpp"
#include "json/parse.hpp"

namespace wg::crypto {
namespace {

[[noreturn]] void refuse_private_key() {
  fail(Fault::invalid,
       "this is a private key, which must stay with its owner; give its public key instead, "
       "which `writgate key public KEY` prints");
}

const std::string& jwk_text(const json::Value& jwk, std::string_view name) {
  const json::Value* member = jwk.find(name);
  if (member == nullptr || !member->is_string()) {
    fail(Fault::invalid, "the JWK has no string \"{}\"", name);
  }
  return member->string();
}

std::string jwk_coordinate(const json::Value& jwk, std::string_view name) {
  auto bytes = from_base64url(jwk_text(jwk, name));
  if (!bytes || bytes->size() != kScalarSize) {
    fail(Fault::invalid, "the JWK's \"{}\" must be 32 bytes in unpadded base64url", name);
  }
  return std::move(*bytes);
}

// RFC 7518 section 2 gives a number one spelling, so a key has one thumbprint.
std::string jwk_number(const json::Value& jwk, std::string_view name) {
  constexpr std::size_t kLongest = 2048;
  auto bytes = from_base64url(jwk_text(jwk, name));
  if (!bytes || bytes->empty() || bytes->front() == '\0' || bytes->size() > kLongest) {
    fail(Fault::invalid,
         "the JWK's \"{}\" must be 1 to {} bytes in unpadded base64url, the first not zero", name,
         kLongest);
  }
  return std::move(*bytes);
}

std::string pkey_coordinate(const EVP_PKEY& key, const char* name) {
  BIGNUM* found = nullptr;
  EVP_PKEY_get_bn_param(&key, name, &found);
  const Bignum number(found);
  std::string bytes(kScalarSize, '\0');
  if (!number || BN_bn2binpad(number.get(), unsigned_buffer(bytes), kScalarSize) < 0) {
    fail_openssl(Fault::invalid, "the key has no public point");
  }
  return bytes;
}

}  // namespace

PublicKey public_half(const EVP_PKEY& key) {
  if (EVP_PKEY_is_a(&key, "ED25519") == 1) {
    std::string raw(kScalarSize, '\0');
    std::size_t size = raw.size();
    if (EVP_PKEY_get_raw_public_key(&key, unsigned_buffer(raw), &size) != 1) {
      fail_openssl(Fault::invalid, "the key has no public point");
    }
    return PublicKey::from_raw(Algorithm::ed25519, raw);
  }
  std::array<char, 64> curve{};
  const bool named = EVP_PKEY_get_group_name(&key, curve.data(), curve.size(), nullptr) == 1;
  const char* kind = named ? curve.data() : EVP_PKEY_get0_type_name(&key);
  if (kind == nullptr || std::string_view(kind) != SN_X9_62_prime256v1) {
    fail_openssl(Fault::invalid, "the key is {}, not P-256 or Ed25519",
                 kind != nullptr ? kind : "of an unknown kind");
  }
  return PublicKey::from_raw(Algorithm::es256, '\x04' +
                                                   pkey_coordinate(key, OSSL_PKEY_PARAM_EC_PUB_X) +
                                                   pkey_coordinate(key, OSSL_PKEY_PARAM_EC_PUB_Y));
}

PublicKey PublicKey::from_jwk(const json::Value& jwk) {
  if (jwk.find("d") != nullptr) refuse_private_key();
  if (jwk.find("keys") != nullptr) fail(Fault::invalid, "this is a JWK Set; give one key from it");
  const std::string& type = jwk_text(jwk, "kty");
  if (type != "EC" && type != "OKP") {
    fail(Fault::invalid, "the key is {}, not P-256 or Ed25519", quote(type, 20));
  }
  const std::string& curve = jwk_text(jwk, "crv");
  if (curve != (type == "EC" ? "P-256" : "Ed25519")) {
    fail(Fault::invalid, "the {} key is on {}; use P-256 (EC) or Ed25519 (OKP)", type,
         quote(curve, 20));
  }
  const std::string x = jwk_coordinate(jwk, "x");
  return type == "EC" ? from_raw(Algorithm::es256, '\x04' + x + jwk_coordinate(jwk, "y"))
                      : from_raw(Algorithm::ed25519, x);
}

PublicKey PublicKey::from_passkey_jwk(const json::Value& jwk) {
  if (jwk_text(jwk, "kty") != "RSA") return from_jwk(jwk);
  if (jwk.find("d") != nullptr) refuse_private_key();
  return from_raw(Algorithm::rs256,
                  encode_rsa_key(RsaNumbers{jwk_number(jwk, "n"), jwk_number(jwk, "e")}));
}

PublicKey PublicKey::from_passkey_der(std::string_view info) {
  const ErrorScope errors;
  const unsigned char* end = unsigned_data(info);
  const Pkey key(d2i_PUBKEY(nullptr, &end, static_cast<long>(info.size())));
  if (!key || end != unsigned_data(info) + info.size()) {
    fail_openssl(Fault::invalid, "the passkey's public key is not a SubjectPublicKeyInfo in DER");
  }
  return EVP_PKEY_is_a(key.get(), "RSA") == 1 ? from_raw(Algorithm::rs256, encode_rsa_key(*key))
                                              : public_half(*key);
}

PublicKey PublicKey::from_text(std::string_view text) {
  constexpr std::size_t kLargest = 65536;
  if (text.size() > kLargest) fail(Fault::invalid, "a public key is at most {} bytes", kLargest);
  text = trim_saved_text(text);
  if (text.find("PRIVATE KEY-----") != std::string_view::npos) refuse_private_key();
  if (text.starts_with('{')) return from_jwk(json::parse(text, "the JWK"));
  if (text.starts_with("\xff\xfe")) fail(Fault::invalid, "the key is in UTF-16; save it as UTF-8");
  const ErrorScope errors;
  const Bio reader = reader_of(text);
  const auto next = [&] {
    return Pkey(PEM_read_bio_PUBKEY(reader.get(), nullptr, no_passphrase, nullptr));
  };
  const Pkey key = next();
  if (!key)
    fail_openssl(Fault::invalid, "expected a JWK, or a public key in PEM (\"BEGIN PUBLIC KEY\")");
  if (next()) fail(Fault::invalid, "there are several public keys here; give one at a time");
  check_memory();
  return public_half(*key);
}

}  // namespace wg::crypto
