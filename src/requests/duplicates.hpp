#pragma once

#include "requests/outcome.hpp"

namespace wg::requests {

struct SameWrite {
  std::optional<Earlier> repeats;  // the request that this one would repeat
  std::string declined;            // or else one like it that a person declined
};

// What the gate knows of other writes that are the same as the request `self`.
SameWrite find_same_write(const View& view, const Tag& self, const ledger::Target& target,
                          const policy::Capability& capability);

// Tells the model what has become of the earlier request.
Reason duplicate_reason(const Earlier& earlier);

}  // namespace wg::requests
