#pragma once

#include "cel/type.hpp"
#include "schema/shape.hpp"

namespace wg::policy {

// The type that conditions see for values of a shape.
cel::Type type_of(const schema::Shape& shape);

}  // namespace wg::policy
