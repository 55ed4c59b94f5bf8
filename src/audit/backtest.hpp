#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

// The decisions of `period` that `candidate` would change, as writgate.h describes them. At most
// `limit` are listed.
json::Value backtest(ledger::Ledger& ledger, const policy::Policy& candidate, const Period& period,
                     std::size_t limit, const Progress& progress = {});

}  // namespace wg::audit
