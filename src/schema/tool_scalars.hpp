#pragma once

#include <string_view>

#include "schema/tool.hpp"

// The parts of a tool's parameters that hold no other schema. What `form` has no keyword for goes
// into the description.
namespace wg::schema {

// Adds a sentence to the description.
void say(json::Object& out, std::string_view sentence);
// Such as "Has at most 3 items."
void say_extent(json::Object& out, const Extent& extent, std::string_view units);
// Such as `1, 2 or 3`.
std::string either_of(const json::Array& values);

void write_tool_number(const Range& range, ToolForm form, json::Object& out);
void write_tool_string(const Shape& shape, ToolForm form, json::Object& out);

}  // namespace wg::schema
