#pragma once

#include "base/time.hpp"
#include "json/value.hpp"
#include "policy/policy.hpp"

namespace wg::analysis {

// Adds the check "reachable" to each capability of policy::checklist. It warns of each rule that is
// proved never to be a reason for an answer. Without Z3, or past `time_limit`, the check passes
// with "skipped": true and says that it did not look.
void check_for_idle_rules(const policy::Policy& policy, Duration time_limit,
                          json::Value& checklist);

}  // namespace wg::analysis
