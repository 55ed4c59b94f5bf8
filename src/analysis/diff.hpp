#pragma once

#include "base/time.hpp"
#include "json/value.hpp"
#include "policy/policy.hpp"

namespace wg::analysis {

// Whether `after` allows anything that `before` does not. docs/policy-diff.md describes the report:
// {"ok", "verdict", "old", "new", "findings": [{"capability", "verdict", "detail", "settings",
//   "expressions", "example", "case"}]}
// It loads Z3 if a capability has changed. Without Z3, or past `time_limit`, the verdict on that
// capability is "unknown".
json::Value diff(const policy::Policy& before, const policy::Policy& after, Duration time_limit);

}  // namespace wg::analysis
