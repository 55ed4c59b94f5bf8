#pragma once

#include "ledger/ledger.hpp"

namespace wg::audit {

// How full each limit of the capability is now that counts by the agent alone, or over all agents,
// as writgate.h describes a report's "limits_now".
json::Array agent_limits(const ledger::View& view, const ledger::ActivePolicy& active,
                         const policy::Capability& capability);

}  // namespace wg::audit
