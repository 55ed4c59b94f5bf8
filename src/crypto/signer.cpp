#include "crypto/signer.hpp"

#include <openssl/pem.h>
#include <sodium.h>

#include <array>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "crypto/guarded.hpp"
#include "crypto/hash.hpp"
#include "crypto/openssl.hpp"

namespace wg::crypto {
namespace {

class Es256Signer final : public Signer {
 public:
  Es256Signer(EVP_PKEY& key, PublicKey public_key)
      : public_key_(std::move(public_key)),
        prepared_(allocated(EVP_PKEY_CTX_new_from_pkey(nullptr, &key, nullptr))) {
    // The file states both halves, and nothing has compared them yet.
    if (EVP_PKEY_sign_init(prepared_.get()) != 1 || !public_key_.verify("", sign(""))) {
      fail_openssl(Fault::key, "the key's private and public halves do not match");
    }
  }

  [[nodiscard]] const PublicKey& public_key() const override { return public_key_; }

  [[nodiscard]] std::string sign(std::string_view message) const override {
    const ErrorScope errors;
    const Digest digest = sha256(message);
    const PkeyContext context(allocated(EVP_PKEY_CTX_dup(prepared_.get())));
    std::array<char, 80> der{};
    std::size_t size = der.size();
    // OpenSSL 3.0 reports success, with a size of -1, when it cannot encode the signature.
    if (EVP_PKEY_sign(context.get(), reinterpret_cast<unsigned char*>(der.data()), &size,
                      digest.bytes.data(), digest.bytes.size()) == 1 &&
        size <= der.size()) {
      if (auto signature = signature_from_der({der.data(), size})) return std::move(*signature);
    }
    fail_openssl(Fault::key, "OpenSSL could not sign with the key");
  }

 private:
  PublicKey public_key_;
  PkeyContext prepared_;  // each call works on a copy
};

class Ed25519Signer final : public Signer {
 public:
  Ed25519Signer(const EVP_PKEY& key, PublicKey public_key)
      : public_key_(std::move(public_key)), secret_(crypto_sign_SECRETKEYBYTES) {
    // libsodium's secret key is the seed and then the public key, which OpenSSL derived from it.
    std::size_t size = crypto_sign_SEEDBYTES;
    if (EVP_PKEY_get_raw_private_key(&key, secret_.data(), &size) != 1) {
      fail_openssl(Fault::key, "the key has no private half");
    }
    std::memcpy(secret_.data() + size, public_key_.raw().data(), crypto_sign_PUBLICKEYBYTES);
  }

  [[nodiscard]] const PublicKey& public_key() const override { return public_key_; }

  [[nodiscard]] std::string sign(std::string_view message) const override {
    std::string signature(kSignatureSize, '\0');
    crypto_sign_detached(unsigned_buffer(signature), nullptr, unsigned_data(message),
                         message.size(), secret_.data());
    return signature;
  }

 private:
  PublicKey public_key_;
  GuardedBytes secret_;
};

std::unique_ptr<Signer> signer_of(EVP_PKEY& key) {
  PublicKey half = public_half(key);
  if (half.algorithm() == Algorithm::es256) return std::make_unique<Es256Signer>(key, half);
  return std::make_unique<Ed25519Signer>(key, half);
}

Pkey generate_pkey(Algorithm algorithm) {
  require_signing_algorithm(algorithm);
  Pkey key(algorithm == Algorithm::es256 ? EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")
                                         : EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
  if (!key)
    fail_openssl(Fault::key, "OpenSSL could not generate an {} key", algorithm_name(algorithm));
  return key;
}

std::string_view why_unreadable(std::string_view pem) {
  if (pem.find("ENCRYPTED") != std::string_view::npos) {
    return "it is encrypted; decrypt it with `openssl pkey`, or keep the key in an HSM";
  }
  if (pem.starts_with('{') || pem.find("PUBLIC KEY-----") != std::string_view::npos) {
    return "it holds a JWK or a public key, and signing needs the private key in PEM";
  }
  return "it holds no private key in PEM (\"BEGIN PRIVATE KEY\")";
}

}  // namespace

void require_signing_algorithm(Algorithm algorithm) {
  if (algorithm == Algorithm::rs256) {
    fail(Fault::invalid, "RS256 is only for passkeys; use ES256 or Ed25519");
  }
}

std::unique_ptr<Signer> generate_memory_key(Algorithm algorithm) {
  const ErrorScope errors;
  return signer_of(*generate_pkey(algorithm));
}

std::unique_ptr<Signer> seeded_key(const Digest& seed) {
  const ErrorScope errors;
  const Pkey key(allocated(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr,
                                                        seed.bytes.data(), seed.bytes.size())));
  return signer_of(*key);
}

std::unique_ptr<Signer> generate_pem_key(const std::string& path, Algorithm algorithm) {
  const ErrorScope errors;
  const Pkey key = generate_pkey(algorithm);
  auto signer = signer_of(*key);
  const Bio pem(allocated(BIO_new(BIO_s_secmem())));
  if (PEM_write_bio_PKCS8PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
      1) {
    fail_openssl(Fault::key, "OpenSSL could not encode the key");
  }
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &text));
  create_file(path, {text, size});
  return signer;
}

std::unique_ptr<Signer> open_pem_key(const std::string& path) {
  // A missing file's error would show the "path".
  if (path.find("-----BEGIN") != std::string::npos) {
    fail(Fault::invalid, "expected the path of a key file, and found the key itself");
  }
  constexpr std::size_t kLargest = 65536;
  const WipedText file(read_file(path, kLargest));
  const std::string_view pem = trim_saved_text(file.view());
  const ErrorScope errors;
  try {
    const Pkey key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
    if (!key) fail_openssl(Fault::key, "{}", why_unreadable(pem));
    return signer_of(*key);
  } catch (const Error& error) {
    fail(Fault::key, "cannot sign with {}: {}", inert(path), error.what());
  }
}

}  // namespace wg::crypto
