#include "cel/check/coerce.hpp"

#include <fmt/format.h>

#include <utility>

#include "cel/check/calls.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

Kind innermost(const Type& type) { return type.innermost().kind(); }

bool needs_digits(const Node& node, const Type& target) {
  return innermost(node.type) == Kind::floating && innermost(target) != Kind::floating;
}

// Calls `visit(child, type)` for each child that the node's value comes from, with the type that
// it needs for the node to have `target`. False if the value comes from elsewhere.
template <typename Tree, typename Visit>
bool each_source(Tree& node, const Type& target, Visit visit) {
  auto& children = node.children;
  switch (node.op) {
    case Op::negate:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::remainder:
    case Op::widen:
      for (auto& child : children) visit(child, target);
      return true;
    case Op::conditional:
      visit(children[1], target);
      visit(children[2], target);
      return true;
    case Op::list:
      for (auto& child : children) visit(child, target.element());
      return true;
    case Op::map:
      for (std::size_t i = 1; i < children.size(); i += 2) visit(children[i], target.element());
      return true;
    case Op::select:
    case Op::index: {
      const Type& operand = children[0].type;
      const bool inside = operand.kind() == Kind::optional;
      const Type& container = inside ? operand.element() : operand;
      if (container.kind() != Kind::list && container.kind() != Kind::map) return false;
      const Type wanted = container.with_element(node.optional ? target.element() : target);
      visit(children[0], inside ? Type::optional(wanted) : wanted);
      return true;
    }
    case Op::maybe:
      visit(children[0], Type::optional(target));
      return true;
    case Op::macro:
      if (node.name == "bind") visit(children[2], target);
      return node.name == "bind";
    case Op::call: {
      const Function& function = *node.function;
      if (innermost(function.result) != Kind::parameter || node.name == "flatten") return false;
      const Type item = parameter_in(function.result, target);
      for (std::size_t i = 0; i < children.size(); ++i) {
        visit(children[i], with_parameter(function.parameters[i], item));
      }
      return true;
    }
    default:
      return false;
  }
}

// `args.share < 1 / 2` would compare with 0. Folding reports such a quotient of constants.
void demand_exact_quotients(Node& node) {
  if (node.op == Op::call && (node.name == "int" || node.name == "uint")) return;
  if (node.op == Op::divide) node.must_be_exact = true;
  const bool picks = node.op == Op::index;
  for (std::size_t i = 0; i < (picks ? 1 : node.children.size()); ++i) {
    if (innermost(node.children[i].type) == Kind::integer) demand_exact_quotients(node.children[i]);
  }
}

}  // namespace

bool can_coerce(const Node& node, const Type& target) {
  if (common_type(node.type, target) != target) return false;
  if (!needs_digits(node, target) || node.op == Op::constant) return true;
  bool all = true;
  return each_source(
             node, target,
             [&](const Node& child, const Type& type) { all &= can_coerce(child, type); }) &&
         all;
}

void coerce(Node& node, const Type& target, std::vector<Diagnostic>& diagnostics) {
  if (node.type == target) return;
  if (!needs_digits(node, target)) {
    if (innermost(node.type) != Kind::integer || innermost(target) != Kind::decimal) return;
    demand_exact_quotients(node);
    Node operand = std::exchange(node, Node{});
    node.op = Op::widen;
    node.span = operand.span;
    node.children.push_back(std::move(operand));
  } else if (node.op != Op::constant) {
    each_source(node, target,
                [&](Node& child, const Type& type) { coerce(child, type, diagnostics); });
  } else if (const auto number = Decimal::parse(node.name)) {
    node.value = Value(*number);
  } else {
    node.value = Value(Decimal());
    diagnostics.push_back(diagnostic(
        node.span,
        fmt::format("a decimal has at most {} significant digits", Decimal::kMaxDigits)));
  }
  node.type = target;
}

}  // namespace wg::cel
