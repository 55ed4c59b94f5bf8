#pragma once

#include <p11-kit/pkcs11.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pkcs11/module.hpp"

namespace wg::pkcs11 {

struct Attribute {
  CK_ATTRIBUTE_TYPE type;
  std::string value;
};
using Attributes = std::vector<Attribute>;

Attribute number_attribute(CK_ATTRIBUTE_TYPE type, CK_ULONG value);
Attribute flag_attribute(CK_ATTRIBUTE_TYPE type, bool value);

// A session on loan to one thread. Its calls throw Failure.
struct Session {
  CK_FUNCTION_LIST* module = nullptr;
  CK_SESSION_HANDLE handle = CK_INVALID_HANDLE;
  Epoch epoch;
  // It has just logged in, so object handles from before may be stale.
  bool renewed = false;

  // At most two, which is enough to tell one from many.
  [[nodiscard]] std::vector<CK_OBJECT_HANDLE> find(CK_OBJECT_CLASS kind, Attributes wanted) const;
  // Empty when the object has no such attribute.
  [[nodiscard]] std::string read(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type) const;
  [[nodiscard]] bool read_flag(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type) const;
  // `authenticate`, if given, runs once the operation has begun.
  [[nodiscard]] std::string sign(CK_OBJECT_HANDLE key, CK_MECHANISM_TYPE mechanism,
                                 std::string_view input,
                                 const std::function<void()>& authenticate = {}) const;
  // Returns the private key.
  [[nodiscard]] CK_OBJECT_HANDLE generate(CK_MECHANISM_TYPE mechanism, Attributes public_half,
                                          Attributes private_half) const;
};

}  // namespace wg::pkcs11
