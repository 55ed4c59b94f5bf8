#pragma once

#include "ledger/chain.hpp"

namespace wg::testing {

// For Wire::break_at. Records are encrypted on their way to the queue, so a host's commit is known
// by the key of its own count: that key's size, as an array gives it, and its prefix.
inline std::string commit_mark() {
  return big_endian(ledger::kQueuedCounts.size() + 8).substr(4).append(ledger::kQueuedCounts);
}

}  // namespace wg::testing
