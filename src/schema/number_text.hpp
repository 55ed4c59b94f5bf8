#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "schema/shape.hpp"

// Numbers that are written as strings, as pydantic's Decimal and many APIs allow.
namespace wg::schema {

// Marks the string shapes that stand for numbers, and gives them the numbers' bounds.
void link_number_text(std::deque<Shape>& shapes);

// What is wrong with `number`, such as "must be at most 5", or nothing.
std::optional<std::string> range_fault(const Range& range, const Decimal& number);
// The same for a string of a shape that has `text_ranges`.
std::optional<std::string> number_text_fault(const Shape& shape, std::string_view text);

}  // namespace wg::schema
