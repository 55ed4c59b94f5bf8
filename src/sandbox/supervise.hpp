#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sandbox/sandbox.hpp"

namespace wg::sandbox {

struct Ending {
  std::optional<Status> stopped;  // for passing the limit on time, memory or output
  std::int64_t exit_code = 0;     // unless stopped
  std::string output;
  std::string error_excerpt;
};

// Starts the job and holds it to its limits. Nothing of it runs once this returns or throws.
Ending supervise(const Job& job);

}  // namespace wg::sandbox
