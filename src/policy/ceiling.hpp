#pragma once

#include <optional>

#include "policy/program.hpp"

namespace wg::policy {

// An upper bound. Empty when none is known.
using Most = std::optional<Decimal>;

inline Most lesser(const Most& a, const Most& b) { return a && (!b || *a <= *b) ? a : b; }
inline Most greater(const Most& a, const Most& b) { return a && b ? std::max(a, b) : std::nullopt; }
inline Most product(const Most& a, const Most& b) { return a && b ? a->times(*b) : std::nullopt; }

// The most that a field, or an expression, can be in a request that runs with no approval, by the
// schemas and the rules. Never below 0.
Most field_ceiling(const Program& program, const cel::Path& field);
// `expression` is the meter's `sum` or `max`.
Most ceiling_of(const Program& program, const Meter& meter, const cel::Node& expression);

// The field that a limit adds up just as it is, whenever the request has it.
std::optional<cel::Path> summed_field(const Meter& meter);

}  // namespace wg::policy
