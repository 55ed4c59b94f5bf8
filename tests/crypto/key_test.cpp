#include <openssl/pem.h>
#include <sys/stat.h>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "crypto/der.hpp"
#include "crypto/openssl.hpp"
#include "crypto/signer.hpp"
#include "json/canonical.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

using testing::error_of;

std::string written(const std::function<int(BIO*)>& write) {
  const Bio out(BIO_new(BIO_s_mem()));
  REQUIRE(write(out.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

std::string public_pem(const Pkey& key) {
  return written([&](BIO* out) { return PEM_write_bio_PUBKEY(out, key.get()); });
}

// As `openssl ecparam -genkey` writes it.
std::string sec1_pem(const Pkey& key, const EVP_CIPHER* cipher = nullptr) {
  return written([&](BIO* out) {
    return PEM_write_bio_PrivateKey_traditional(out, key.get(), cipher, unsigned_data("word"), 4,
                                                nullptr, nullptr);
  });
}

Pkey key_on(const char* curve) { return Pkey(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", curve)); }

std::string from_windows(std::string_view text) {
  std::string saved = "\xef\xbb\xbf\r\n";
  for (const char c : text) saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  return saved;
}

TEST_CASE("a PEM key is private to its owner, never overwritten, and reads back") {
  for (const Algorithm algorithm : {Algorithm::es256, Algorithm::ed25519}) {
    const TemporaryFolder folder;
    const std::string path = folder / "key.pem";
    const PublicKey key = generate_pem_key(path, algorithm)->public_key();
    struct stat status {};
    REQUIRE(stat(path.c_str(), &status) == 0);
    CHECK((status.st_mode & 0777) == 0600);
    CHECK_CONTAINS(error_of([&] { generate_pem_key(path, algorithm); }), "exists");
    replace_file(path, from_windows(testing::slurp(path)));
    const std::string signature = open_pem_key(path)->sign("text");
    CHECK(key.verify("text", signature));
    CHECK_FALSE(key.verify("other", signature));
    CHECK_FALSE(key.verify("text", signature + '\0'));
    CHECK_FALSE(key.verify("text", std::string(64, '\0')));
    CHECK(PublicKey::from_text(from_windows(json::canonical(key.jwk()))).kid() == key.kid());
  }
  CHECK(ERR_peek_error() == 0);
}

TEST_CASE("keys that OpenSSL wrote are read") {
  const TemporaryFolder folder;
  const Pkey key = key_on("P-256");
  create_file(folder / "key", sec1_pem(key));
  const std::string kid = open_pem_key(folder / "key")->public_key().kid();
  CHECK(PublicKey::from_text(from_windows(public_pem(key))).kid() == kid);
  REQUIRE(EVP_PKEY_set_utf8_string_param(key.get(), "point-format", "compressed") == 1);
  CHECK(PublicKey::from_text(public_pem(key)).kid() == kid);
}

TEST_CASE("a key file that cannot sign says why") {
  const TemporaryFolder folder;
  const auto refusal = [&](const std::string& text) {
    replace_file(folder / "key", text);
    return error_of([&] { open_pem_key(folder / "key"); });
  };
  const Pkey key = key_on("P-256");
  CHECK_CONTAINS(refusal(""), "no private key");
  CHECK_CONTAINS(refusal(public_pem(key)), "needs the private key");
  CHECK_CONTAINS(refusal(sec1_pem(key, EVP_aes_128_cbc())), "encrypted");
  CHECK_CONTAINS(refusal(sec1_pem(key_on("P-384"))), "secp384r1, not P-256");
  CHECK(error_of([&] { open_pem_key(sec1_pem(key)); }) ==
        "expected the path of a key file, and found the key itself");
  CHECK(ERR_peek_error() == 0);
}

TEST_CASE("what is not one sound public key is refused") {
  const auto refusal = [](const std::string& text) {
    return error_of([&] { PublicKey::from_text(text); });
  };
  const auto jwk_with = [](std::string_view name, const std::string& value) {
    json::Value jwk = generate_memory_key(Algorithm::es256)->public_key().jwk();
    jwk.object().set(name, value);
    return json::canonical(jwk);
  };
  const Pkey key = key_on("P-256");
  CHECK_CONTAINS(refusal(sec1_pem(key)), "private key");
  CHECK_CONTAINS(refusal(jwk_with("d", "AA")), "private key");
  CHECK_CONTAINS(refusal(public_pem(key) + public_pem(key)), "several");
  CHECK_CONTAINS(refusal(public_pem(key_on("secp256k1"))), "not P-256");
  CHECK_CONTAINS(refusal(jwk_with("crv", "Ed25519")), "use P-256");
  CHECK_CONTAINS(refusal(jwk_with("kty", "RSA")), "not P-256");
  CHECK_CONTAINS(refusal(jwk_with("x", "AA")), "32 bytes");
  CHECK_CONTAINS(refusal(jwk_with("y", to_base64url(std::string(32, 'y')))), "not a point");
  CHECK_CONTAINS(refusal(""), "expected a JWK");
  const auto raw_refusal = [](Algorithm algorithm, const std::string& raw) {
    return error_of([&] { PublicKey::from_raw(algorithm, raw); });
  };
  CHECK_CONTAINS(raw_refusal(Algorithm::es256, '\4' + std::string(64, '\0')), "not a point");
  CHECK_CONTAINS(raw_refusal(Algorithm::es256, std::string(1, '\0')), "65 bytes");
  CHECK_CONTAINS(raw_refusal(Algorithm::ed25519, '\1' + std::string(31, '\0')), "not a valid");
  CHECK(ERR_peek_error() == 0);
}

TEST_CASE("a signature has one DER spelling") {
  for (const char fill : {'\0', '\x01', '\x7f', '\xff'}) {
    const std::string signature = std::string(63, fill) + '\x80';
    const std::string der = signature_to_der(signature);
    CHECK(signature_from_der(der) == signature);
    CHECK_FALSE(signature_from_der(der + '\0'));
  }
  CHECK_FALSE(signature_from_der(from_hex("308106020101020101").value()));
  CHECK_FALSE(signature_from_der(from_hex("30060201ff020101").value()));
  CHECK_FALSE(signature_from_der(""));
}

}  // namespace
}  // namespace wg::crypto
