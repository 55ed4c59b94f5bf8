#pragma once

#include "policy/mapping.hpp"
#include "policy/policy.hpp"

namespace wg::policy {

// The window under `key`, with the "zone" beside it.
Window read_window(Source& source, const Mapping& fields, std::string_view key);

}  // namespace wg::policy
