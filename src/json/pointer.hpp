#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

// JSON Pointer (RFC 6901).
namespace wg::json {

// With their escapes undone. `pointer` is empty or starts with a slash.
std::vector<std::string> pointer_steps(std::string_view pointer);
// Null when nothing is there, or the pointer is malformed.
const Value* find_at(const Value& root, std::string_view pointer);
// Makes missing parents: an array before the step "-", which appends, and otherwise an object.
// Throws Fault::invalid, and then changes nothing.
void set_at(Value& root, std::string_view pointer, Value value);

}  // namespace wg::json
