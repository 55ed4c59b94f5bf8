#pragma once

#include "envelope/request.hpp"
#include "requests/outcome.hpp"

namespace wg::requests {

struct SameWrite {
  std::optional<Earlier> repeats;  // the request that this one would repeat
  std::string declined;            // or else one like it that a person declined
};

// What the gate knows of other writes that are the same as the request `self`.
SameWrite find_same_write(const View& view, const Tag& self, const ledger::Target& target,
                          const policy::Capability& capability);

// Whether the agent and the user of `envelope` made the earlier request too. False if its evidence
// is gone.
bool has_same_sender(const View& view, const Earlier& earlier, const envelope::Request& envelope);

// Tells the model what has become of the earlier request.
Reason duplicate_reason(const Earlier& earlier);

}  // namespace wg::requests
