#pragma once

#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// Whether a checked expression can take the type `target` and lose nothing: an int can be a
// decimal, and so can a double that is only literals, since their digits are read again.
[[nodiscard]] bool can_coerce(const Node& node, const Type& target);
// Needs `can_coerce`.
void coerce(Node& node, const Type& target, std::vector<Diagnostic>& diagnostics);

}  // namespace wg::cel
