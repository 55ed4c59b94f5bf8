#pragma once

#include <span>

#include "schema/shape.hpp"

namespace wg::schema {

// Every value of `format` that applies to strings.
std::span<const Format> string_formats();

// Adds the range of an OpenAPI number format, such as "int32". False for any other name.
bool apply_number_format(std::string_view name, Shape& shape);

// Whether `name` is one of zod's labels, which say no more than the `pattern` beside them.
[[nodiscard]] bool is_pattern_label(std::string_view name);

}  // namespace wg::schema
