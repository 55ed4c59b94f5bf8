#pragma once

#include <optional>
#include <string>
#include <string_view>

// Encodings and digests, from OpenSSL.
namespace writgate::serve {

std::string to_base64(std::string_view bytes);
// Each takes only the one spelling that its bytes have: the first padded, and the second not.
std::optional<std::string> from_base64(std::string_view text);
std::optional<std::string> from_base64url(std::string_view text);

std::string sha256_hex(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string random_id();  // 32 hex digits

}  // namespace writgate::serve
