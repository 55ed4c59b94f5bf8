#pragma once

#include "ledger/ledger.hpp"

namespace wg::audit {

// {"text", "next", "more", "size"}: the lines of an export from the record `first`.
json::Value export_page(ledger::Ledger& ledger, std::uint64_t first, bool with_evidence,
                        const std::vector<std::string>& archives = {});

}  // namespace wg::audit
