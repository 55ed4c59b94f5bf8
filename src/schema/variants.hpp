#pragma once

#include <vector>

#include "schema/shape.hpp"

// For telling the forms of an `anyOf` or a `oneOf` apart.
namespace wg::schema {

// Every form that a value of `shape` can take, with choices inside choices laid flat. None of them
// has alternatives. A shape with no choice is its own only form.
std::vector<const Shape*> forms_of(const Shape& shape);

// A form's discriminators: for each member that has only certain values there, an array of them.
// They come from `const` and `enum`, which are enforced, and not from the `discriminator` keyword,
// which is not. A member that is not required is among them, and may be absent.
json::Object tags_of(const Shape& form);

}  // namespace wg::schema
