#pragma once

#include "gate/gate.hpp"

namespace wg::audit {

// {"text", "next", "more", "size"}: the lines of an export from the record `first`.
json::Value export_page(gate::Gate& gate, std::uint64_t first, bool with_evidence);

}  // namespace wg::audit
