#pragma once

#include <string>
#include <string_view>

#include "json/value.hpp"

namespace wg::json {

// RFC 8785. A number that no double holds, such as 2^53 + 1, keeps all its digits.
std::string canonical(const Value& value);
void append_canonical(std::string& out, const Value& value);
void append_quoted(std::string& out, std::string_view text);

}  // namespace wg::json
