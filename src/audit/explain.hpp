#pragma once

#include "ledger/ledger.hpp"

namespace wg::audit {

// One request's story, as writgate.h describes it, with each of its decisions made again.
json::Value explain(ledger::Ledger& ledger, std::string_view request,
                    const std::vector<std::string>& archives = {});

}  // namespace wg::audit
