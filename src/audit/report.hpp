#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

struct ReportOptions {
  Period period;
  std::optional<std::string> capability;
  std::optional<Duration> step;  // for outcomes over time
  std::optional<std::string> tenant;
  std::vector<std::string> archives;  // folders to look in, besides where files were written
};

// What each capability's requests came to, as writgate.h describes it. Throws Fault::not_found if
// the period has archived records whose files are not found.
json::Value report(ledger::Ledger& ledger, const ReportOptions& options);

}  // namespace wg::audit
