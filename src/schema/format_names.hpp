#pragma once

#include <string_view>

#include "schema/shape.hpp"

namespace wg::schema {

// Adds what `format: NAME` asks to `shape`, which has its other keywords already, and gives the
// types that it speaks of: 0 for a name that is only a label. Throws Fault::invalid for a name that
// looks misspelled, and for an unknown one that would leave a string unchecked.
unsigned apply_format(std::string_view name, Shape& shape);

}  // namespace wg::schema
