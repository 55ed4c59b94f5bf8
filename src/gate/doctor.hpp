#pragma once

#include "gate/gate.hpp"

namespace wg::gate {

// {"ok", "checks": [{"name", "ok", "detail"}]}. A check that cannot be made has failed.
json::Value diagnose(Gate& gate);

}  // namespace wg::gate
