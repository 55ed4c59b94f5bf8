#pragma once

#include "ledger/ledger.hpp"

namespace wg::admin {

// Brings the state of a gate of format 1 to format 2, once the store has its present layout. The
// log stays as it is: the new rows are derived from it, open and recent writes are named as this
// version names them, and then the old rows go. It can be cut short, and run again or by several
// processes at once. It does nothing to a gate that needs none of that.
void upgrade(ledger::Ledger& ledger);

}  // namespace wg::admin
