#pragma once

#include "agent.hpp"

namespace writgate::serve {

// Serves one MCP client on standard input and output, until that input ends or a stop is asked
// for. Calls that are under way are finished.
void serve_stdio(Host& host, Agent& agent, const User& user, const Writ* writ);

}  // namespace writgate::serve
