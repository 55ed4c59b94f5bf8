#pragma once

#include "cel/type.hpp"
#include "schema/shape.hpp"

namespace wg::policy {

// Whether the values have had their defaults filled in, as arguments have.
enum class Defaults { ignored, filled };

// The type that conditions see for values of a shape.
cel::Type type_of(const schema::Shape& shape, Defaults defaults = Defaults::ignored);

}  // namespace wg::policy
