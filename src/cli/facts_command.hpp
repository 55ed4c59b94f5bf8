#pragma once

#include <string>
#include <string_view>

namespace writgate::cli {

// The exit status by which a --facts-from command refuses a request, as HTTP's 404 would.
constexpr int kRefusalStatus = 44;

struct FactsReply {
  bool refused = false;
  std::string output;  // the facts, or the reason for refusing
};

// Runs `command` in a shell, with `request` on its standard input. Throws if it fails.
FactsReply run_facts_command(const std::string& command, std::string_view request);

}  // namespace writgate::cli
