#pragma once

#include <string_view>

#include "json/value.hpp"
#include "policy/policy.hpp"

namespace wg::policy {

// One agent's capabilities as tool definitions, without their rules, limits or facts:
// {"policy": "shop@1", "tenants", "tools": [{"name", "description", "effect", "input_schema",
// "resource", "unattended", "overwrites", "idempotent_for"}]}
json::Value catalog(const Policy& policy, std::string_view agent);

}  // namespace wg::policy
