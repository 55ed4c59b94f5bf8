#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wg::schema {

// The steps of a JSON Pointer in a URI fragment (RFC 6901 section 6). Empty for any other URI.
std::optional<std::vector<std::string>> parse_fragment(std::string_view reference);

}  // namespace wg::schema
