#pragma once

#include "requests/starts.hpp"
#include "requests/verify.hpp"

namespace wg::requests {

// Facts are trusted for this long after `verify`.
constexpr Duration kFactsLife = std::chrono::seconds(30);

// Whether the host will commit the write together with a marker (see markers.hpp).
enum class Marker { none, written };

// Steps 8 to 10. `repairs` are what `json::parse_lenient` made to the facts. Throws Fault::invalid
// if the facts do not match their schema.
Outcome decide(Ledger& ledger, Starts& starts, const Verified& request, json::Value facts,
               const std::vector<json::Repair>& repairs = {}, Marker marker = Marker::none);

// The host's own denial, such as for an order that does not exist. `message` goes to the model.
Outcome refuse(Ledger& ledger, const Verified& request, std::string_view message);

}  // namespace wg::requests
