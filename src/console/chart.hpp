#pragma once

#include "html.hpp"
#include "reports.hpp"

namespace writgate::console {

// The decisions of one of a report's capabilities over its period. Each figure of the legend opens
// the records that it counts.
Html decisions_chart(const Period& period, const Node& report, const Node& capability);

}  // namespace writgate::console
