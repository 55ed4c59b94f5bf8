#pragma once

#include <functional>
#include <set>
#include <string_view>

#include "base/bytes.hpp"
#include "pkcs11/session.hpp"

namespace wg::pkcs11 {

// Sends PINs to one token, and keeps wrong ones from locking it. For one thread at a time.
class Login {
 public:
  // `present_slot` reads the token's state as it is now.
  explicit Login(std::function<Slot()> present_slot) : present_slot_(std::move(present_slot)) {}

  // `user` is CKU_USER, or CKU_CONTEXT_SPECIFIC for the operation that the session has begun.
  // Throws a LoginFailure unless it is safe to try again.
  void attempt(const Session& session, CK_USER_TYPE user, std::string_view pin);

 private:
  std::function<Slot()> present_slot_;
  std::set<Tag> refused_pins_;
};

}  // namespace wg::pkcs11
