#include "ledger/tree.hpp"

#include "base/error.hpp"

namespace wg::ledger {
namespace {

constexpr int kLowestStoredLevel = 8;

}  // namespace

void grow_tree(store::Draft& rows, Head& head, std::string_view line) {
  const Digest leaf = log::leaf_hash(line);
  log::TreeHasher tree(head.size, std::move(head.peaks));
  tree.add(leaf, [&](int level, const Digest& node) {
    if (level >= kLowestStoredLevel) {
      rows.put(row_key::subtree(level, head.size >> level), pack(node));
    }
  });
  head.size = tree.size();
  head.last = leaf;
  head.peaks = tree.peaks();
}

Digest head_root(const Head& head) { return log::TreeHasher(head.size, head.peaks).root(); }

log::SubtreeReader subtrees_of(store::Reader& rows) {
  return [&rows](int level, std::uint64_t index) {
    const std::uint64_t first = index << level;
    const std::uint64_t end = (index + 1) << level;
    if (level >= kLowestStoredLevel) {
      if (const auto node = find_row<Digest>(rows, row_key::subtree(level, index))) return *node;
    } else {
      log::TreeHasher tree;
      rows.scan({.first = first, .end = end}, [&](const store::EntryView& entry) {
        tree.add(log::leaf_hash(entry.line));
        return true;
      });
      if (tree.size() == end - first) return tree.root();
    }
    fail(Fault::not_found, "the log is not whole from record {} to {}", first, end - 1);
  };
}

}  // namespace wg::ledger
