#pragma once

#include "agent.hpp"

// What a model is told of its tool call.
namespace writgate::serve::mcp {

// The members of a CallToolResult. An upstream's own result comes back whole.
Members tool_result(const Progress& progress, const Settings& settings, bool for_older_client);
Members tool_error(std::string_view text);
// How a request stands that has no result.
std::string describe(const Progress& progress, const Settings& settings);

}  // namespace writgate::serve::mcp
