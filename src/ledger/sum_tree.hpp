#pragma once

#include "ledger/rows.hpp"

// Amounts by time, added in any order, with the sum of those after any time. It is a B-tree whose
// entries carry the sum below them, one row a node, so both take logarithmic time.
namespace wg::ledger {

// Where a tree is, under a prefix of row keys that its owner gives it.
struct SumTree {
  std::uint64_t nodes = 0;
  std::uint64_t root = 0;

  void add(store::Draft& rows, const std::string& prefix, Time time, const Sum& amount);
  [[nodiscard]] Sum after(store::Reader& rows, const std::string& prefix, Time since) const;
  static void fields(auto& s, auto&& f) { f(s.nodes, s.root); }
};

}  // namespace wg::ledger
