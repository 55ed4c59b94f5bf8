#pragma once

#include "gate/gate.hpp"

namespace wg::audit {

// One request's story, as writgate.h describes it, with each of its decisions made again.
json::Value explain(gate::Gate& gate, std::string_view request);

}  // namespace wg::audit
