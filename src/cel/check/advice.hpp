#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cel/tree.hpp"

// What messages tell an author to write. Advice is given only where following it works. Each
// `advice_on` and `suggest` gives the end of a message, from its semicolon, or nothing.
namespace wg::cel {

std::string explain_unknown_function(const Node& call);
std::string explain_wrong_call(const Node& call);

std::string_view advice_on_types(Op op, const Node& left, const Node& right);
// For `name` used as a field of a type that has none.
std::string advice_on_field(std::string_view name, const Type& type);
std::string suggest_field(const Node& select, const std::vector<std::string_view>& known);

}  // namespace wg::cel
