#pragma once

#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// The type of an operator, a list, a map or a call whose operands are checked and right. Coerces
// the operands. Reports and gives the error type when they do not fit.
Type type_operator(Node& node, std::vector<Diagnostic>& diagnostics);

// `type`, unless its lists and maps nest too deep to be walked safely.
Type nested_type(Type type, const Node& node, std::vector<Diagnostic>& diagnostics);

}  // namespace wg::cel
