#pragma once

#include <map>
#include <string>
#include <string_view>

#include "schema/tool.hpp"

namespace wg::schema {

// The only member of an object that stands, in the strict form, for a value that it cannot
// describe.
inline constexpr std::string_view kJsonText = "json_text";

// `value` with its text read as the types that `shape` asks for. Throws OutOfSteps.
json::Value converted(const Shape& shape, const json::Value& value, std::size_t& steps);

// For each member that any form of `root` declares, its name as a tool's parameter. A name that
// providers take stays as it is, and no two become one.
std::map<std::string, std::string> parameter_names(const Shape& root);

}  // namespace wg::schema
