#include "log/merkle.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "crypto/hash.hpp"

namespace wg::log {
namespace {

using namespace std::string_view_literals;

// The leaves from `start`, under one node of the tree.
struct Span {
  std::uint64_t start;
  std::uint64_t size;

  [[nodiscard]] std::uint64_t end() const { return start + size; }
  [[nodiscard]] Span left() const { return {start, std::bit_floor(size - 1)}; }
  [[nodiscard]] Span right() const { return {left().end(), size - left().size}; }
};

Digest span_root(Span span, const SubtreeReader& subtree) {
  if (std::has_single_bit(span.size)) {
    const int level = std::countr_zero(span.size);
    return subtree(level, span.start >> level);
  }
  return node_hash(span_root(span.left(), subtree), span_root(span.right(), subtree));
}

// A node, and the siblings on the way from it up to the root. Both kinds of proof are one.
struct Path {
  Span node;
  std::vector<Span> siblings;
};

// Goes down from the root towards the leaf `index`, to the first node that ends with that leaf
// and has at most `largest` leaves.
Path path_to(std::uint64_t index, std::uint64_t size, std::uint64_t largest) {
  Path path{{0, size}, {}};
  while (path.node.end() != index + 1 || path.node.size > largest) {
    const bool in_left = index < path.node.left().end();
    path.siblings.push_back(in_left ? path.node.right() : path.node.left());
    path.node = in_left ? path.node.left() : path.node.right();
  }
  std::reverse(path.siblings.begin(), path.siblings.end());
  return path;
}

void append_siblings(std::vector<Digest>& proof, const Path& path, const SubtreeReader& subtree) {
  for (const Span sibling : path.siblings) proof.push_back(span_root(sibling, subtree));
}

}  // namespace

Digest leaf_hash(std::string_view line) { return crypto::sha256({"\0"sv, line}); }

Digest node_hash(const Digest& left, const Digest& right) {
  return crypto::sha256({"\1"sv, left.view(), right.view()});
}

TreeHasher::TreeHasher(std::uint64_t size, std::vector<Digest> peaks)
    : size_(size), peaks_(std::move(peaks)) {
  if (std::ssize(peaks_) != std::popcount(size_)) fail(Fault::store, "the stored tree is damaged");
}

void TreeHasher::add(const Digest& leaf, const Observer& observer) {
  Digest peak = leaf;
  for (int level = 1; level <= std::countr_one(size_); ++level) {
    peak = node_hash(peaks_.back(), peak);
    peaks_.pop_back();
    if (observer) observer(level, peak);
  }
  peaks_.push_back(peak);
  ++size_;
}

Digest TreeHasher::root() const {
  if (peaks_.empty()) return crypto::sha256(""sv);
  Digest root = peaks_.back();
  for (auto peak = peaks_.rbegin() + 1; peak != peaks_.rend(); ++peak) {
    root = node_hash(*peak, root);
  }
  return root;
}

Digest tree_root(std::uint64_t size, const SubtreeReader& subtree) {
  return size == 0 ? TreeHasher().root() : span_root({0, size}, subtree);
}

std::vector<Digest> inclusion_proof(std::uint64_t index, std::uint64_t size,
                                    const SubtreeReader& subtree) {
  if (index >= size) fail(Fault::invalid, "a log of {} records has no record {}", size, index);
  std::vector<Digest> proof;
  append_siblings(proof, path_to(index, size, 1), subtree);
  return proof;
}

std::vector<Digest> consistency_proof(std::uint64_t old_size, std::uint64_t size,
                                      const SubtreeReader& subtree) {
  if (old_size > size) {
    fail(Fault::invalid, "a log of {} records does not extend one of {}", size, old_size);
  }
  std::vector<Digest> proof;
  if (old_size == 0) return proof;
  const Path path = path_to(old_size - 1, size, old_size);
  // A node that starts at 0 is the old root, which the verifier has.
  if (path.node.start != 0) proof.push_back(span_root(path.node, subtree));
  append_siblings(proof, path, subtree);
  return proof;
}

bool verify_inclusion(std::uint64_t index, std::uint64_t size, const Digest& leaf,
                      const std::vector<Digest>& proof, const Digest& root) {
  if (index >= size) return false;
  const Path path = path_to(index, size, 1);
  if (proof.size() != path.siblings.size()) return false;
  Digest hash = leaf;
  for (std::size_t i = 0; i < proof.size(); ++i) {
    hash = path.siblings[i].start < index ? node_hash(proof[i], hash) : node_hash(hash, proof[i]);
  }
  return hash == root;
}

bool verify_consistency(std::uint64_t old_size, std::uint64_t size, const Digest& old_root,
                        const std::vector<Digest>& proof, const Digest& root) {
  if (old_size == 0 || old_size > size) return false;
  const Path path = path_to(old_size - 1, size, old_size);
  const bool from_old_root = path.node.start == 0;
  if (proof.size() != path.siblings.size() + (from_old_root ? 0 : 1)) return false;
  auto next = proof.begin();
  Digest old_hash = from_old_root ? old_root : *next++;
  Digest hash = old_hash;
  for (const Span sibling : path.siblings) {
    const bool is_old = sibling.start < old_size;
    if (is_old) old_hash = node_hash(*next, old_hash);
    hash = is_old ? node_hash(*next, hash) : node_hash(hash, *next);
    ++next;
  }
  return old_hash == old_root && hash == root;
}

}  // namespace wg::log
