#include "cel/check/guards.hpp"

#include <algorithm>

namespace wg::cel {
namespace {

// Slots tell apart two macro variables of one name.
bool same_expression(const Node& a, const Node& b) {
  return a.op == b.op && a.slot == b.slot && a.named == b.named && a.name == b.name &&
         std::equal(a.children.begin(), a.children.end(), b.children.begin(), b.children.end(),
                    same_expression);
}

}  // namespace

void Guards::assume(const Node& condition, bool truth) {
  if (condition.op == Op::has && truth) {
    passed_.push_back(&condition);
  } else if (condition.op == Op::logical_not) {
    assume(condition.children[0], !truth);
  } else if (condition.op == (truth ? Op::logical_and : Op::logical_or)) {
    for (const Node& operand : condition.children) assume(operand, truth);
  }
}

bool Guards::cover(const Node& select) const {
  return std::any_of(passed_.rbegin(), passed_.rend(), [&](const Node* test) {
    return test->name == select.name && same_expression(test->children[0], select.children[0]);
  });
}

}  // namespace wg::cel
