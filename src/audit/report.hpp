#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

struct ReportOptions {
  Period period;
  std::optional<std::string> capability;
  std::optional<Duration> step;  // for outcomes over time
  std::optional<std::string> tenant;
};

// What each capability's requests came to, as writgate.h describes it.
json::Value report(ledger::Ledger& ledger, const ReportOptions& options);

}  // namespace wg::audit
