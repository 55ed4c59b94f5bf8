#pragma once

#include <string>

#include "log/merkle.hpp"

namespace wg::log {

// A log whose records are "0", "1" and so on.
inline Digest numbered_leaf(std::uint64_t index) { return leaf_hash(std::to_string(index)); }

inline Digest numbered_subtree(int level, std::uint64_t index) {
  if (level == 0) return numbered_leaf(index);
  return node_hash(numbered_subtree(level - 1, 2 * index),
                   numbered_subtree(level - 1, 2 * index + 1));
}

}  // namespace wg::log
