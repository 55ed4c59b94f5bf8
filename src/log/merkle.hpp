#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

// The Merkle tree of RFC 6962 section 2.1.
namespace wg::log {

Digest leaf_hash(std::string_view line);
Digest node_hash(const Digest& left, const Digest& right);

// The root of a tree that grows a leaf at a time, in O(log n) memory.
class TreeHasher {
 public:
  // Hears of each perfect subtree, of 2^level leaves, that a new leaf completes.
  using Observer = std::function<void(int level, const Digest& root)>;

  TreeHasher() = default;
  // Goes on from the `size` and `peaks` of an earlier one. Throws Fault::store if they disagree.
  TreeHasher(std::uint64_t size, std::vector<Digest> peaks);

  void add(const Digest& leaf, const Observer& observer = {});
  [[nodiscard]] const std::vector<Digest>& peaks() const { return peaks_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Digest root() const;

 private:
  std::uint64_t size_ = 0;
  std::vector<Digest> peaks_;
};

// The root of the perfect subtree over the 2^level leaves from `index << level`.
using SubtreeReader = std::function<Digest(int level, std::uint64_t index)>;

Digest tree_root(std::uint64_t size, const SubtreeReader& subtree);
std::vector<Digest> inclusion_proof(std::uint64_t index, std::uint64_t size,
                                    const SubtreeReader& subtree);
std::vector<Digest> consistency_proof(std::uint64_t old_size, std::uint64_t size,
                                      const SubtreeReader& subtree);

[[nodiscard]] bool verify_inclusion(std::uint64_t index, std::uint64_t size, const Digest& leaf,
                                    const std::vector<Digest>& proof, const Digest& root);
// False when `old_size` is 0: every tree extends the empty one, so that would prove nothing.
[[nodiscard]] bool verify_consistency(std::uint64_t old_size, std::uint64_t size,
                                      const Digest& old_root, const std::vector<Digest>& proof,
                                      const Digest& root);

}  // namespace wg::log
