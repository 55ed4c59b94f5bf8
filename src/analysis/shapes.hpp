#pragma once

#include <functional>
#include <string>

#include "schema/shape.hpp"

// Questions about a schema's shape and all those inside it.
namespace wg::analysis {

enum class Aspect : std::uint8_t {
  all,       // everything but prose
  reading,   // what an expression makes of a value: types, formats, members and defaults
  spelling,  // what makes two values the same write
};

// A digest that two shapes share only if they are alike in that aspect.
std::string digest_of(const schema::Shape& shape, Aspect aspect);

bool any_within(const schema::Shape& shape, const std::function<bool(const schema::Shape&)>& test);
bool has_defaults(const schema::Shape& shape);
bool has_alternatives(const schema::Shape& shape);
// Whether two values that differ can be the same to it, as two spellings of a UUID are.
bool has_spellings(const schema::Shape& shape);

// The most digits after the point of a number, or of one that passes.
int places_of(const Decimal& number);
std::optional<int> places_of(const schema::Shape& shape);

}  // namespace wg::analysis
