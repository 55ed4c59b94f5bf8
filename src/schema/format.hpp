#pragma once

#include <span>

#include "schema/shape.hpp"

namespace wg::schema {

// Every value of `format` that applies to strings.
std::span<const Format> string_formats();

}  // namespace wg::schema
