#include "crypto/public_key.hpp"

#include <openssl/core_names.h>
#include <openssl/provider.h>
#include <openssl/rsa.h>
#include <sodium.h>

#include <array>
#include <atomic>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "crypto/hash.hpp"
#include "crypto/openssl.hpp"
#include "crypto/rsa.hpp"
#include "crypto/table_cache.hpp"
#include "json/canonical.hpp"

namespace wg::crypto {
namespace {

// A table costs about as much to build as it saves in this many verifications.
constexpr std::uint32_t kBusyUses = 512;

// The members that RFC 7638 hashes.
json::Object required_members(Algorithm algorithm, std::string_view raw) {
  if (algorithm == Algorithm::ed25519) {
    return {{"crv", "Ed25519"}, {"kty", "OKP"}, {"x", to_base64url(raw)}};
  }
  if (algorithm == Algorithm::rs256) {
    const RsaNumbers numbers = rsa_numbers(*read_rsa_key(raw));
    return {{"e", to_base64url(numbers.exponent)},
            {"kty", "RSA"},
            {"n", to_base64url(numbers.modulus)}};
  }
  return {{"crv", "P-256"},
          {"kty", "EC"},
          {"x", to_base64url(raw.substr(1, kScalarSize))},
          {"y", to_base64url(raw.substr(1 + kScalarSize))}};
}

// OpenSSL refuses a point off the curve, and on P-256 every other one has the group's order.
Pkey read_p256_key(std::string_view point) {
  if (point.size() != 1 + 2 * kScalarSize || point[0] != '\x04') {
    fail(Fault::invalid, "a P-256 public key must be an uncompressed point of 65 bytes");
  }
  const ErrorScope errors;
  std::string curve = "P-256";
  std::string bytes(point);
  std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve.data(), 0),
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, bytes.data(), bytes.size()),
      OSSL_PARAM_construct_end()};
  Pkey key = public_key_from("EC", parameters.data());
  if (!key) fail_openssl(Fault::invalid, "the public key is not a point on P-256");
  return key;
}

PkeyContext prepare_verifier(Algorithm algorithm, std::string_view raw) {
  const bool rsa = algorithm == Algorithm::rs256;
  const Pkey key = rsa ? read_rsa_key(raw) : read_p256_key(raw);
  const ErrorScope errors;
  PkeyContext verifier(allocated(EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr)));
  if (EVP_PKEY_verify_init(verifier.get()) != 1 ||
      (rsa && (EVP_PKEY_CTX_set_rsa_padding(verifier.get(), RSA_PKCS1_PADDING) != 1 ||
               EVP_PKEY_CTX_set_signature_md(verifier.get(), EVP_sha256()) != 1))) {
    fail_openssl(Fault::internal, "OpenSSL cannot verify {}", algorithm_name(algorithm));
  }
  return verifier;
}

// A table runs the default provider's arithmetic. It must not stand in for a provider that the
// host has chosen, such as the FIPS one.
bool uses_default_provider(const EVP_PKEY_CTX& verifier) {
  const OSSL_PROVIDER* provider = EVP_PKEY_CTX_get0_provider(&verifier);
  return provider != nullptr && std::string_view(OSSL_PROVIDER_get0_name(provider)) == "default";
}

// `signature` is in OpenSSL's form, which for ECDSA is DER.
bool verify_plainly(const EVP_PKEY_CTX& prepared, const Digest& digest,
                    std::string_view signature) {
  const ErrorScope errors;
  const PkeyContext context(allocated(EVP_PKEY_CTX_dup(&prepared)));
  const bool valid = EVP_PKEY_verify(context.get(), unsigned_data(signature), signature.size(),
                                     digest.bytes.data(), digest.bytes.size()) == 1;
  if (!valid) check_memory();
  return valid;
}

}  // namespace

std::string_view algorithm_name(Algorithm algorithm) {
  if (algorithm == Algorithm::rs256) return "RS256";
  return algorithm == Algorithm::es256 ? "ES256" : "Ed25519";
}

Algorithm parse_algorithm(std::string_view name) {
  if (name == "ES256") return Algorithm::es256;
  if (name == "Ed25519" || name == "EdDSA") return Algorithm::ed25519;
  fail(Fault::invalid, "the algorithm {} is not supported; use ES256 or Ed25519", quote(name, 20));
}

struct PublicKey::State {
  Algorithm algorithm{};
  std::string raw;
  std::string kid;
  PkeyContext verifier;  // for ES256 and RS256; each call works on a copy
  bool may_use_table = false;
  mutable std::atomic<std::uint32_t> plain_uses = 0;
};

PublicKey::PublicKey(std::shared_ptr<const State> state) : state_(std::move(state)) {}

PublicKey PublicKey::from_raw(Algorithm algorithm, std::string_view raw) {
  auto state = std::make_shared<State>();
  if (algorithm != Algorithm::ed25519) {
    state->verifier = prepare_verifier(algorithm, raw);
    state->may_use_table = algorithm == Algorithm::es256 && uses_default_provider(*state->verifier);
  } else {
    start_sodium();
    // Anyone can sign for a point of small order.
    if (raw.size() != crypto_sign_PUBLICKEYBYTES ||
        crypto_core_ed25519_is_valid_point(unsigned_data(raw)) != 1) {
      fail(Fault::invalid, "the public key is not a valid Ed25519 point");
    }
  }
  state->algorithm = algorithm;
  state->raw = raw;
  state->kid = to_base64url(sha256(json::canonical(required_members(algorithm, raw))).view());
  return PublicKey(std::move(state));
}

Algorithm PublicKey::algorithm() const { return state_->algorithm; }
const std::string& PublicKey::raw() const { return state_->raw; }
const std::string& PublicKey::kid() const { return state_->kid; }

json::Value PublicKey::jwk() const {
  json::Object members = required_members(algorithm(), raw());
  members.set("kid", kid());
  return members;
}

bool PublicKey::verify(std::string_view message, std::string_view signature) const {
  // OpenSSL refuses an RSA signature of any other length than the modulus has.
  if (algorithm() == Algorithm::rs256)
    return verify_plainly(*state_->verifier, sha256(message), signature);
  if (signature.size() != kSignatureSize) return false;
  if (algorithm() == Algorithm::ed25519) {
    return crypto_sign_verify_detached(unsigned_data(signature), unsigned_data(message),
                                       message.size(), unsigned_data(raw())) == 0;
  }
  const Digest digest = sha256(message);
  const auto plainly = [&] {
    return verify_plainly(*state_->verifier, digest, signature_to_der(signature));
  };
  if (!state_->may_use_table) return plainly();
  TableCache& tables = TableCache::shared();
  if (const auto table = tables.find(raw())) return table->verify(digest, signature);
  if (!plainly()) return false;
  // Only the key's holder can make it busy.
  if (++state_->plain_uses % kBusyUses == 0) tables.request(raw());
  return true;
}

bool PublicKey::wait_for_table() const {
  return state_->may_use_table && TableCache::shared().build(raw());
}

}  // namespace wg::crypto
