#pragma once

#include "json/value.hpp"
#include "ledger/ledger.hpp"
#include "policy/policy.hpp"

namespace wg::capi {

// Adds the "verdict" and "findings" of `compare`, which is given a time limit. If it fails, the
// verdict is "unknown".
void add_verdict(json::Object& report,
                 const std::function<json::Value(std::chrono::seconds)>& compare);

// The same for the report of an activation that has a "previous" policy.
// `activated` may be null if it is in the store.
json::Value with_verdict(json::Value report, ledger::Ledger& ledger,
                         const policy::Policy* activated);

}  // namespace wg::capi
