#include "crypto/hash.hpp"

#include "base/error.hpp"
#include "crypto/openssl.hpp"

namespace wg::crypto {

Digest sha256(std::initializer_list<std::string_view> parts) {
  // A fetch costs more than hashing a record, so it is done once.
  static const EVP_MD* const method = allocated(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(allocated(EVP_MD_CTX_new()));
  bool ok = EVP_DigestInit_ex2(context.get(), method, nullptr) == 1;
  for (const std::string_view part : parts) {
    ok = ok && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  }
  Digest digest;
  if (!ok || EVP_DigestFinal_ex(context.get(), digest.bytes.data(), nullptr) != 1) {
    fail_openssl(Fault::internal, "OpenSSL could not compute SHA-256");
  }
  return digest;
}

}  // namespace wg::crypto
