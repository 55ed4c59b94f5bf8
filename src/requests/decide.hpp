#pragma once

#include "gate/verify.hpp"

namespace wg::gate {

// Facts are trusted for this long after `verify`.
constexpr Duration kFactsLife = std::chrono::seconds(30);

// Steps 8 to 10. Throws Fault::invalid if the facts do not match their schema.
Outcome decide(Gate& gate, const Verified& request, json::Value facts);

// The host's own denial, such as for an order that does not exist. `message` goes to the model.
Outcome refuse(Gate& gate, const Verified& request, std::string_view message);

}  // namespace wg::gate
