#pragma once

#include <string>
#include <string_view>

#include "cel/tree.hpp"

namespace wg::cel {

// The tree as written: every name is a `variable`, has() and the macros are calls, and only
// literals have types. A literal's `name` is its content or its digits. Throws SyntaxError.
Node parse(std::string_view source);

// One spelling of a tree from `parse`, with each nested operator in parentheses.
std::string print(const Node& node);

}  // namespace wg::cel
