#pragma once

#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// Makes a checked tree ready to run: picks each node's code, folds constants into `context`, and
// reports what can never work. Passes over the parts that are already wrong.
void prepare(Node& root, Context& context, Origin origin, std::vector<Diagnostic>& diagnostics);

// The code for a checked node, by its operator and types.
Runner runner_for(const Node& node);
Runner arithmetic_runner(const Node& node);
Runner macro_runner(const Node& node);
// Quicker code for the same result, or null.
Runner shortcut_for(const Node& node);

// For an operator from `equal` to `greater_equal`.
inline bool satisfies(Op op, std::partial_ordering found) {
  switch (op) {
    case Op::equal:
      return std::is_eq(found);
    case Op::not_equal:
      return std::is_neq(found);
    case Op::less:
      return std::is_lt(found);
    case Op::less_equal:
      return std::is_lteq(found);
    case Op::greater:
      return std::is_gt(found);
    default:
      return std::is_gteq(found);
  }
}

// Applies `combine` to the values of a node's two operands, unless one is an error.
template <typename Combine>
Value with_operands(const Node& node, Context& context, Combine combine) {
  const Value left = evaluate(node.children[0], context);
  if (left.failed()) return left;
  const Node& second = node.children[1];
  if (second.op == Op::constant) return combine(left, second.value);
  const Value right = evaluate(second, context);
  return right.failed() ? right : combine(left, right);
}

}  // namespace wg::cel
