#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"

namespace wg::policy {

// An upper bound on what one agent can do in any 24 hours with no approval, whichever users,
// resources and facts it meets.
struct Exposure {
  std::string of;               // "requests", or an expression such as "args.amount"
  std::optional<Decimal> most;  // empty when nothing in the policy is known to bound it
  std::string by;               // what sets the bound
};

// "requests" first, then each sum of a limit, then each amount that no limit sums.
std::vector<Exposure> daily_exposure(const Capability& capability);

// By each budget that several capabilities name: the most that they add to it together.
std::map<std::string, Exposure> budget_exposure(const Policy& policy);

}  // namespace wg::policy
