#pragma once

#include <string>
#include <vector>

#include "policy/policy.hpp"

namespace wg::policy {

// What activating one policy after another would do.
struct Changes {
  std::vector<std::string> lines;   // each difference, as one line for a person
  std::vector<std::string> resets;  // a line for each limit whose count would start again
  // Capabilities whose resources get other names, so that a hold would no longer cover them.
  std::vector<std::string> renamed;
};

// `before` is null for a gate's first policy.
Changes compare(const Policy* before, const Policy& after);

}  // namespace wg::policy
