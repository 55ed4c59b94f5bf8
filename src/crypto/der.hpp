#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// An ECDSA signature on P-256 in its two forms: r and s side by side, and DER.
namespace wg::crypto {

constexpr std::size_t kScalarSize = 32;
constexpr std::size_t kSignatureSize = 64;  // for Ed25519 too

// `signature` is kSignatureSize bytes.
std::string signature_to_der(std::string_view signature);
// Accepts only the one spelling that signature_to_der writes.
std::optional<std::string> signature_from_der(std::string_view der);

}  // namespace wg::crypto
