#pragma once

#include <openssl/err.h>
#include <openssl/evp.h>

#include <cerrno>
#include <memory>
#include <new>
#include <string_view>

#include "base/error.hpp"
#include "crypto/public_key.hpp"

// What this folder's files share in calling OpenSSL.
namespace wg::crypto {

template <auto kFree>
struct Freer {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;

using Bignum = Owned<BIGNUM, BN_free>;
using Bio = Owned<BIO, BIO_free>;
using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;
using PkeyContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;

// For a call that fails only when memory runs out.
template <typename T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

// Leaves the thread's error queue as it was. The host shares it, and its TLS calls read it.
class ErrorScope {
 public:
  ErrorScope() {
    errno = 0;
    ERR_set_mark();
  }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { ERR_pop_to_mark(); }
};

// Call it when OpenSSL has said no, inside an ErrorScope. OpenSSL says the same of a bad signature
// or key as when memory runs out, and does not always queue the cause. malloc does leave it.
inline void check_memory() {
  if (errno == ENOMEM) throw std::bad_alloc();
}

template <typename... Args>
[[noreturn]] void fail_openssl(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  check_memory();
  fail(fault, format, std::forward<Args>(args)...);
}

// Borrows `text`, which is under 2 GiB.
inline Bio reader_of(std::string_view text) {
  return Bio(
      allocated(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size()))));
}

// In place of OpenSSL's own callback, which would prompt on the host's terminal.
inline int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

// Null if OpenSSL refuses the parameters.
inline Pkey public_key_from(const char* type, OSSL_PARAM* parameters) {
  const PkeyContext maker(allocated(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr)));
  EVP_PKEY* made = nullptr;
  if (EVP_PKEY_fromdata_init(maker.get()) == 1) {
    EVP_PKEY_fromdata(maker.get(), &made, EVP_PKEY_PUBLIC_KEY, parameters);
  }
  return Pkey(made);
}

// Throws Fault::invalid unless `key` is a P-256 or Ed25519 key.
PublicKey public_half(const EVP_PKEY& key);

}  // namespace wg::crypto
