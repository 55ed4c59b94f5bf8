#pragma once

#include <string_view>

#include "json/value.hpp"

// JSON Pointer (RFC 6901).
namespace wg::json {

// Null when nothing is there, or the pointer is malformed.
const Value* find_at(const Value& root, std::string_view pointer);
// Makes missing parents: an array before the step "-", which appends, and otherwise an object.
// Throws Fault::invalid, and then changes nothing.
void set_at(Value& root, std::string_view pointer, Value value);

}  // namespace wg::json
