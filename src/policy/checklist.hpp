#pragma once

#include "json/value.hpp"
#include "policy/policy.hpp"

namespace wg::policy {

// The go-live checklist:
// {"policy", "digest", "warnings", "capabilities": [{"name", "effect", "mode",
//   "checks": [{"check", "ok", "detail"}], "daily_exposure": [{"of", "most", "by"}]}]}
// `most` is null where nothing bounds it.
json::Value checklist(const Policy& policy);

}  // namespace wg::policy
