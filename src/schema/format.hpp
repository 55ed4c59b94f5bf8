#pragma once

#include <span>
#include <string_view>

#include "schema/shape.hpp"

namespace wg::schema {

// Every format that strings are checked against.
std::span<const Format> string_formats();

}  // namespace wg::schema
