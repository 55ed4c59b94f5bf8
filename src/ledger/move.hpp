#pragma once

#include "ledger/rows.hpp"

// A store with no head permits nothing. So a gate moves to another store by handing its head over
// last, and the two never have it at once (audit/migrate.hpp).
namespace wg::ledger {

constexpr std::string_view kMoveKey = "~move";

// Both stores of a move have one.
struct MoveRow {
  std::string gate;
  std::string target;  // a random name for the new store, which many URLs may reach
  // In the new store: a random name for the one attempt that may write to it.
  std::string attempt;
  // In the old store, once it has given up its head.
  std::string head;
  std::string label;  // of the new store
  static void fields(auto& s, auto&& f) { f(s.gate, s.target, s.attempt, s.head, s.label); }
};

// Throws Fault::store for a store that the gate has left, or has yet to reach.
Head read_head(store::Reader& rows);

}  // namespace wg::ledger
