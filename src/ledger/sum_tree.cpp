#include "ledger/sum_tree.hpp"

#include <algorithm>

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxBranches = 32;

struct Branch {
  Time first;  // the earliest time below it
  Sum sum;
  std::uint64_t child = 0;  // 0 in a leaf
  static void fields(auto& s, auto&& f) { f(s.first, s.sum, s.child); }
};
using Node = std::vector<Branch>;

Node read_node(store::Reader& rows, const std::string& prefix, std::uint64_t number) {
  Node node = get_row<Node>(rows, prefix + big_endian(number));
  if (node.empty()) fail(Fault::store, "a limit's counter in the store has lost a row");
  return node;
}

Node::iterator first_after(Node& node, Time time) {
  return std::partition_point(node.begin(), node.end(),
                              [&](const Branch& branch) { return branch.first <= time; });
}

Branch write_node(store::Draft& rows, const std::string& prefix, std::uint64_t number,
                  const Node& node) {
  rows.put(prefix + big_endian(number), pack(node));
  Branch whole{.first = node[0].first, .child = number};
  for (const Branch& branch : node) whole.sum += branch.sum;
  return whole;
}

// Returns what stands for the node in its parent: one branch, or two if it split.
Node insert(store::Draft& rows, const std::string& prefix, SumTree& tree, std::uint64_t number,
            const Branch& entry) {
  Node node = read_node(rows, prefix, number);
  auto place = first_after(node, entry.first);
  if (node[0].child == 0) {
    node.insert(place, entry);
  } else {
    if (place != node.begin()) --place;
    const Node below = insert(rows, prefix, tree, place->child, entry);
    node.insert(node.erase(place), below.begin(), below.end());
  }
  if (node.size() <= kMaxBranches) return {write_node(rows, prefix, number, node)};
  const auto middle = node.begin() + kMaxBranches / 2;
  return {write_node(rows, prefix, number, {node.begin(), middle}),
          write_node(rows, prefix, ++tree.nodes, {middle, node.end()})};
}

}  // namespace

void SumTree::add(store::Draft& rows, const std::string& prefix, Time time, const Sum& amount) {
  const Branch entry{time, amount};
  const Node top = root == 0 ? Node{entry} : insert(rows, prefix, *this, root, entry);
  if (root == 0 || top.size() > 1) write_node(rows, prefix, root = ++nodes, top);
}

Sum SumTree::after(store::Reader& rows, const std::string& prefix, Time since) const {
  Sum sum;
  for (std::uint64_t number = root; number != 0;) {
    Node node = read_node(rows, prefix, number);
    const auto later = first_after(node, since);
    for (auto branch = later; branch != node.end(); ++branch) sum += branch->sum;
    number = later == node.begin() ? 0 : (later - 1)->child;
  }
  return sum;
}

}  // namespace wg::ledger
