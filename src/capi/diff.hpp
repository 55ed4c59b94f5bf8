#pragma once

#include "json/value.hpp"
#include "ledger/ledger.hpp"
#include "policy/policy.hpp"

namespace wg::capi {

// Adds "verdict" and "findings" to the report of an activation that has a "previous" policy.
// `activated` may be null if it is in the store. A comparison that fails is "unknown".
json::Value with_verdict(json::Value report, ledger::Ledger& ledger,
                         const policy::Policy* activated);

}  // namespace wg::capi
