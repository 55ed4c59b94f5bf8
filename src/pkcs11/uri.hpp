#pragma once

#include <p11-kit/pkcs11.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "crypto/guarded.hpp"

struct p11_kit_uri;

namespace wg::pkcs11 {

// Null when the URI gives none.
using Pin = std::unique_ptr<const crypto::WipedText>;

// An RFC 7512 URI that names a key. No message quotes any part of one: after a slip in its
// punctuation, any part may hold the PIN.
class Uri {
 public:
  explicit Uri(std::string_view text);  // throws Fault::invalid

  // Each is null when absent.
  [[nodiscard]] const char* module_path() const;
  [[nodiscard]] const char* module_name() const;

  // The CKA_LABEL or CKA_ID that the key must have.
  [[nodiscard]] std::optional<std::string> attribute(CK_ATTRIBUTE_TYPE type) const;
  [[nodiscard]] bool matches(const CK_INFO& module, CK_SLOT_ID id, const CK_SLOT_INFO& slot,
                             const CK_TOKEN_INFO& token) const;
  [[nodiscard]] Pin read_pin() const;

 private:
  std::unique_ptr<p11_kit_uri, void (*)(p11_kit_uri*)> parsed_;
};

}  // namespace wg::pkcs11
