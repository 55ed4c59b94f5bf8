#pragma once

#include <p11-kit/p11-kit.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace wg::pkcs11 {

// A module's refusal, as a Fault::key.
class Failure : public Error {
 public:
  Failure(CK_RV code, const std::string& message) : Error(Fault::key, message), code_(code) {}
  [[nodiscard]] CK_RV code() const { return code_; }

 private:
  CK_RV code_;
};

// A failed login that is not tried again, since each try may count as a wrong PIN.
class LoginFailure : public Failure {
 public:
  using Failure::Failure;
};

// "the HSM could not ACTION: cause".
inline std::string explain(CK_RV code, std::string_view action) {
  return fmt::format("the HSM could not {}: {} (PKCS#11 error {:#x})", action,
                     p11_kit_strerror(code), code);
}

// Throws a Failure unless `code` is CKR_OK.
inline void check(CK_RV code, std::string_view action) {
  if (code != CKR_OK) throw Failure(code, explain(code, action));
}

inline bool is_among(CK_RV code, std::initializer_list<CK_RV> codes) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

// The module no longer knows the session's handle, which by now may be one of the host's.
inline bool is_unknown_session(CK_RV code) {
  return is_among(code, {CKR_SESSION_HANDLE_INVALID, CKR_CRYPTOKI_NOT_INITIALIZED});
}

// The session had ended, so the call did nothing.
inline bool is_dead_session(CK_RV code) {
  return is_unknown_session(code) || code == CKR_SESSION_CLOSED;
}

}  // namespace wg::pkcs11
