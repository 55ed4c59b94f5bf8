#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

// What the C2SP text formats share. Errors are Fault::invalid, and name `what`.
namespace wg::log {

// The text as it was before an editor or a shell handled it: no byte order mark, no CRLF, one final
// newline. The formats allow no other spelling, so this cannot change what was signed.
std::string restore_lines(std::string_view saved, std::string_view what);

// Removes the first line and its newline from `text`.
std::string_view take_line(std::string_view& text);

std::uint64_t parse_count(std::string_view digits, std::string_view what);
Digest parse_hash(std::string_view base64, std::string_view what);

}  // namespace wg::log
