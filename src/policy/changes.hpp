#pragma once

#include <string>
#include <vector>

#include "policy/policy.hpp"

namespace wg::policy {

// What activating one policy after another would do.
struct Changes {
  std::vector<std::string> lines;  // each difference, as one line for a person
};

// `before` is null for a gate's first policy.
Changes compare(const Policy* before, const Policy& after);

}  // namespace wg::policy
