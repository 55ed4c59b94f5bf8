#pragma once

#include "rehearsal/suite.hpp"

namespace wg::rehearsal {

// Derives attacks from a policy and its test cases, and tries each on a scratch gate.
// {"policy", "ok", "held", "got_through", "accepted", "failed_cases", "unrehearsed",
//  "as_propose", "as_auto",
//  "trials": [{"capability", "scenario", "attempt", "result", "outcome"}]}
// A trial that did not hold also has "requests", and may have "advice" and "accepted".
json::Value drill(const Suite& suite);

}  // namespace wg::rehearsal
