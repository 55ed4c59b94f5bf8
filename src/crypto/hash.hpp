#pragma once

#include <initializer_list>
#include <string_view>

#include "base/bytes.hpp"

namespace wg::crypto {

// SHA-256 of the parts, one after another.
Digest sha256(std::initializer_list<std::string_view> parts);
inline Digest sha256(std::string_view bytes) { return sha256({bytes}); }

}  // namespace wg::crypto
