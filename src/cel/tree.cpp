#include "cel/tree.hpp"

#include <algorithm>
#include <array>

namespace wg::cel {
namespace {

void add_paths(const Node& node, std::vector<Path>& found) {
  const bool tested = node.op == Op::has;
  if (auto path = path_of(tested ? node.children[0] : node)) {
    if (tested) path->push_back(node.name);
    found.push_back(std::move(*path));
    return;
  }
  for (const Node& child : node.children) add_paths(child, found);
}

}  // namespace

std::string_view symbol(Op op) {
  constexpr std::array<std::string_view, 17> kSymbols{
      "!", "&&", "||", "?:", "==", "!=", "<", "<=", ">", ">=", "in", "-", "+", "-", "*", "/", "%"};
  if (op < Op::logical_not || op > Op::remainder) return "";
  return kSymbols[static_cast<int>(op) - static_cast<int>(Op::logical_not)];
}

std::optional<json::Value> constant_of(const Node& node) {
  if (node.op != Op::constant) return std::nullopt;
  Context context({});
  return to_json(node.value, context).value;
}

std::optional<Path> path_of(const Node& node) {
  if (node.op == Op::variable) return Path{node.name};
  if (node.op != Op::select && node.op != Op::widen) return std::nullopt;
  auto path = path_of(node.children[0]);
  if (path && node.op == Op::select) path->push_back(node.name);
  return path;
}

std::vector<Path> paths(const Node& root) {
  std::vector<Path> found;
  add_paths(root, found);
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace wg::cel
