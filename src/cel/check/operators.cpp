#include "cel/check/operators.hpp"

#include <fmt/format.h>

#include <utility>

#include "cel/check/advice.hpp"
#include "cel/check/calls.hpp"
#include "cel/check/coerce.hpp"

namespace wg::cel {
namespace {

bool has_arithmetic(Op op, Kind kind) {
  if (kind == Kind::integer || kind == Kind::decimal || kind == Kind::nothing) return true;
  if (kind == Kind::unsigned_integer) return op != Op::negate;
  if (kind == Kind::floating) return op != Op::remainder;
  if (kind == Kind::duration) return op == Op::add || op == Op::subtract || op == Op::negate;
  return op == Op::add && (kind == Kind::string || kind == Kind::bytes || kind == Kind::list);
}

class OperatorTyper {
 public:
  OperatorTyper(Node& node, std::vector<Diagnostic>& diagnostics)
      : node_(node), operands_(node.children), diagnostics_(diagnostics) {}

  Type type() {
    switch (node_.op) {
      case Op::list:
        return list(node_);
      case Op::map:
        return map();
      case Op::conditional:
        return unite(operands_, 1, 1, "?:");
      case Op::index:
        return index();
      case Op::in:
        return membership();
      case Op::call:
        return type_call(node_, diagnostics_);
      case Op::maybe:
        return maybe();
      default:
        return node_.op <= Op::greater_equal ? comparison() : arithmetic();
    }
  }

 private:
  Type report(Span span, std::string message) {
    diagnostics_.push_back(diagnostic(span, std::move(message)));
    return {};
  }

  Type mismatch() {
    const Type& a = operands_.front().type;
    const Type& b = operands_.back().type;
    const std::string types = operands_.size() == 1 ? a.name() : a.name() + " and " + b.name();
    return report(
        node_.name_span,
        fmt::format("{} does not apply to {}{}", node_.op == Op::index ? "[]" : symbol(node_.op),
                    types, advice_on_types(node_.op, operands_.front(), operands_.back())));
  }

  // Coerces both to their types, or neither.
  bool coerce_both(const Type& left, const Type& right) {
    if (!can_coerce(operands_.front(), left) || !can_coerce(operands_.back(), right)) return false;
    coerce(operands_.front(), left, diagnostics_);
    coerce(operands_.back(), right, diagnostics_);
    return true;
  }

  // Gives one type to every `step`th node from `first`.
  Type unite(std::vector<Node>& nodes, std::size_t first, std::size_t step, std::string_view what) {
    Type shared(Kind::nothing);
    const auto mixed = [&](const Node& node) {
      return report(node.span,
                    fmt::format("{} mixes {} and {}{}", what, shared.name(), node.type.name(),
                                advice_on_types(Op::equal, nodes[first], node)));
    };
    for (std::size_t i = first; i < nodes.size(); i += step) {
      const auto common = common_type(shared, nodes[i].type);
      if (!common) return mixed(nodes[i]);
      shared = *common;
    }
    for (std::size_t i = first; i < nodes.size(); i += step) {
      if (!can_coerce(nodes[i], shared)) return mixed(nodes[i]);
      coerce(nodes[i], shared, diagnostics_);
    }
    return shared;
  }

  Type list(Node& node) {
    const Type element = unite(node.children, 0, 1, "this list");
    if (element.kind() == Kind::error) return {};
    return nested_type(Type::list(element), node, diagnostics_);
  }

  Type map() {
    const Type key = unite(operands_, 0, 2, "this map");
    const Type value = unite(operands_, 1, 2, "this map");
    if (key.kind() == Kind::error || value.kind() == Kind::error) return {};
    if (!is_key(key.kind())) {
      return report(operands_[0].span,
                    fmt::format("a key is a string, int, uint or bool, not {}", key.name()));
    }
    return nested_type(Type::map(key, value), node_, diagnostics_);
  }

  // Whether `key` can be looked up in `map`.
  bool fits_key(Node& key, const Type& map) {
    const auto common = common_type(key.type, map.key());
    if (!common || !can_coerce(key, *common)) return false;
    coerce(key, *common, diagnostics_);
    return true;
  }

  Type index() {
    const Type& operand = operands_[0].type;
    const bool inside = operand.kind() == Kind::optional;
    const Type& container = inside ? operand.element() : operand;
    node_.optional = node_.optional || inside;
    const auto result = [&](const Type& type) {
      return node_.optional ? Type::optional(type) : type;
    };
    if (container.kind() == Kind::nothing) return result(container);
    const bool fits = container.kind() == Kind::list
                          ? can_coerce(operands_[1], Type::integer())
                          : container.kind() == Kind::map && fits_key(operands_[1], container);
    return fits ? result(container.element()) : mismatch();
  }

  Type maybe() {
    const Type& type = operands_[0].type;
    if (type.kind() == Kind::optional) return type.element();
    return report(node_.name_span,
                  fmt::format("? needs an optional, not {}; leave it out", type.name()));
  }

  Type membership() {
    const Type& container = operands_[1].type;
    if (container.kind() == Kind::map && fits_key(operands_[0], container)) return Type::boolean();
    if (container.kind() != Kind::list) return mismatch();
    const auto item = common_type(operands_[0].type, container.element());
    const bool fits = item && !item->holds_opaque() && coerce_both(*item, Type::list(*item));
    return fits ? Type::boolean() : mismatch();
  }

  Type comparison() {
    const auto common = common_type(operands_[0].type, operands_[1].type);
    if (common && common->holds_opaque()) {
      return report(node_.name_span, "values with a part of no single type cannot be compared");
    }
    const bool fits = common && (node_.op <= Op::not_equal || is_ordered(common->kind())) &&
                      coerce_both(*common, *common);
    return fits ? Type::boolean() : mismatch();
  }

  Type arithmetic() {
    const Kind left = operands_.front().type.kind();
    const Kind right = operands_.back().type.kind();
    const bool adds = node_.op == Op::add;
    const bool subtracts = node_.op == Op::subtract;
    if ((left == Kind::timestamp && right == Kind::duration && (adds || subtracts)) ||
        (left == Kind::duration && right == Kind::timestamp && adds)) {
      return Type::timestamp();
    }
    if (left == Kind::timestamp && right == left && subtracts) return Type::duration();
    const auto common = common_type(operands_.front().type, operands_.back().type);
    const bool fits =
        common && has_arithmetic(node_.op, common->kind()) && coerce_both(*common, *common);
    return fits ? *common : mismatch();
  }

  Node& node_;
  std::vector<Node>& operands_;
  std::vector<Diagnostic>& diagnostics_;
};

}  // namespace

Type type_operator(Node& node, std::vector<Diagnostic>& diagnostics) {
  return OperatorTyper(node, diagnostics).type();
}

Type nested_type(Type type, const Node& node, std::vector<Diagnostic>& diagnostics) {
  const Type* inner = &type;
  for (int depth = 0; inner->has_element(); ++depth) {
    if (depth == kMaxNesting) {
      diagnostics.push_back(diagnostic(
          node.name_span, fmt::format("this value is more than {} levels deep", kMaxNesting)));
      return {};
    }
    inner = &inner->element();
  }
  return type;
}

}  // namespace wg::cel
