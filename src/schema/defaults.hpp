#pragma once

#include <deque>
#include <vector>

#include "schema/schema.hpp"

namespace wg::schema {

// What defaults may add to one value, in bytes of JSON.
inline constexpr std::size_t kMaxDefaultBytes = 1 << 20;

// Sets `default_value` in each shape whose `default` can be filled in, and reports the others.
void settle_defaults(std::deque<Shape>& shapes, Mode mode, std::vector<Problem>& problems);

// Whether anything was added. Throws OutOfSteps.
bool fill_defaults(const Shape& shape, json::Value& value, Mode mode);

}  // namespace wg::schema
