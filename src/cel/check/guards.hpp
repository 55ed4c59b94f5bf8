#pragma once

#include <cstddef>
#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// The has() tests that are known to have passed at one place in an expression.
class Guards {
 public:
  // Adds what follows from a checked `condition` being `truth`. The node must stay where it is.
  void assume(const Node& condition, bool truth);
  [[nodiscard]] bool cover(const Node& select) const;

  [[nodiscard]] std::size_t mark() const { return passed_.size(); }
  void forget_since(std::size_t mark) { passed_.resize(mark); }

 private:
  std::vector<const Node*> passed_;
};

}  // namespace wg::cel
