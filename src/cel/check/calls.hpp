#pragma once

#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// Picks the overload of a call whose arguments are checked and right, and coerces them. Reports
// and gives the error type when there is none.
Type type_call(Node& call, std::vector<Diagnostic>& diagnostics);

// What stands in `given` where `pattern` has its T, and the reverse.
Type parameter_in(const Type& pattern, const Type& given);
Type with_parameter(const Type& pattern, const Type& item);

}  // namespace wg::cel
