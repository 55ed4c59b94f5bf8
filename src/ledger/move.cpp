#include "ledger/move.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::ledger {

Head read_head(store::Reader& rows) {
  if (auto head = find_row<Head>(rows, row_key::kHead)) return std::move(*head);
  const auto move = find_row<MoveRow>(rows, kMoveKey);
  // A store that 0.1.0 moved a gate into has no head of this format until it is upgraded.
  if (!move || rows.get(row_key::kFirstFormatHead)) return {};
  if (move->head.empty()) {
    fail(Fault::store,
         "the move into this store has not ended; run `writgate store migrate` again");
  }
  fail(Fault::store,
       "this gate has moved to {}; open it again, or, if gate.json still names the old store, run "
       "`writgate store migrate` again",
       inert(move->label));
}

}  // namespace wg::ledger
