#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "crypto/signer.hpp"

// A key's location is an RFC 7512 "pkcs11:" URI, or else the path of a PEM file.
namespace wg::pkcs11 {

[[nodiscard]] bool is_uri(std::string_view location);
std::unique_ptr<crypto::Signer> open_key(const std::string& location);
// In a token, the key is generated inside it and cannot be extracted. Never overwrites.
std::unique_ptr<crypto::Signer> generate_key(const std::string& location,
                                             crypto::Algorithm algorithm);
// Whether the location holds a PIN, and so must not be stored or shown.
[[nodiscard]] bool holds_pin(std::string_view location);

}  // namespace wg::pkcs11
