#include "policy/ceiling.hpp"

#include <algorithm>

#include "policy/amounts.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

const schema::Shape* declared_shape(const Program& program, const cel::Path& field) {
  if (field[0] == "args") return shape_at(program.args.root(), field);
  return field[0] == "facts" ? shape_at(program.facts.root(), field) : nullptr;
}

bool is_call(const cel::Node& node, std::string_view name) {
  return node.op == cel::Op::call && node.name == name;
}

// Copies an expression with each variable of cel.bind written out.
class Unbinder {
 public:
  // As it is, if it would grow too large: each nested bind can double it.
  static cel::Node unbound(const cel::Node& root) {
    Unbinder unbinder;
    cel::Node copy = root;
    unbinder.rewrite(copy);
    return unbinder.room_ >= 0 ? copy : root;
  }

 private:
  static int size_of(const cel::Node& node) {
    int size = 1;
    for (const cel::Node& child : node.children) size += size_of(child);
    return size;
  }

  void rewrite(cel::Node& node) {
    if (room_ < 0) return;
    if (node.op == cel::Op::macro && node.name == "bind") {
      const std::size_t slot = node.children[1].slot;
      rewrite(node.children[0]);
      bound_[slot] = node.children.data();
      cel::Node body = std::move(node.children[2]);
      rewrite(body);
      bound_.erase(slot);
      node = std::move(body);
    } else if (node.op == cel::Op::local && bound_.contains(node.slot)) {
      node = *bound_.at(node.slot);
      room_ -= size_of(node);
    } else {
      for (cel::Node& child : node.children) rewrite(child);
    }
  }

  std::map<std::size_t, const cel::Node*> bound_;  // by slot
  int room_ = 2000;                                // in nodes
};

// Takes each `a.?b.orValue(c)` for `a.b`. That tells nothing false of a field that is present.
void drop_fallbacks(cel::Node& node) {
  for (cel::Node& child : node.children) drop_fallbacks(child);
  if ((!is_call(node, "orValue") && !is_call(node, "or")) || node.children[0].op != cel::Op::select)
    return;
  cel::Node field = std::move(node.children[0]);
  field.type = node.type;
  node = std::move(field);
}

cel::Node on_fields(const cel::Node& expression) {
  cel::Node plain = Unbinder::unbound(expression);
  drop_fallbacks(plain);
  return plain;
}

std::optional<json::Value> fixed_value(const cel::Node& node) {
  return cel::constant_of(node.op == cel::Op::widen ? node.children[0] : node);
}

// The greatest number in a constant, which may be a list or a map of them.
Most greatest_in(const json::Value& value) {
  if (value.is_number()) return std::max(value.number(), Decimal());
  if (!value.is_array() && !value.is_object()) return value.is_null() ? Most(Decimal()) : Most();
  Most most = Decimal();
  if (value.is_array()) {
    for (const json::Value& item : value.array()) most = greater(most, greatest_in(item));
  } else {
    for (const json::Member& member : value.object())
      most = greater(most, greatest_in(member.value));
  }
  return most;
}

// What one field's schema, and the conditions on it, say of its size.
class FieldBounds {
 public:
  FieldBounds(const cel::Path& field, const schema::Shape& shape) : field_(field), shape_(shape) {}

  [[nodiscard]] Most declared() const {
    const Most listed = shape_.values ? greatest_in(*shape_.values) : std::nullopt;
    return lesser(listed, shape_.maximum ? highest(*shape_.maximum) : std::nullopt);
  }

  // What the field cannot be above when `condition` has the value `holds`.
  [[nodiscard]] Most implied(const cel::Node& condition, bool holds, const Locals& locals) const {
    const std::vector<cel::Node>& parts = condition.children;
    switch (condition.op) {
      case cel::Op::constant:
        return cel::constant_of(condition) == json::Value(!holds) ? Most(Decimal()) : Most();
      case cel::Op::logical_not:
        return implied(parts[0], !holds, locals);
      case cel::Op::logical_and:
      case cel::Op::logical_or: {
        const bool all_known = holds == (condition.op == cel::Op::logical_and);
        Most most = implied(parts[0], holds, locals);
        for (std::size_t i = 1; i < parts.size(); ++i) {
          most = (all_known ? lesser : greater)(most, implied(parts[i], holds, locals));
        }
        return most;
      }
      case cel::Op::conditional:
        return greater(implied(parts[1], holds, locals), implied(parts[2], holds, locals));
      case cel::Op::has: {
        auto tested = field_of(parts[0], locals);
        if (tested) tested->push_back(condition.name);
        return !holds && tested && is_within(field_, *tested) ? Most(Decimal()) : Most();
      }
      case cel::Op::call: {
        const auto tested =
            is_call(condition, "hasValue") ? field_of(parts[0], locals) : std::nullopt;
        return !holds && tested && is_within(field_, *tested) ? Most(Decimal()) : Most();
      }
      case cel::Op::macro: {
        // Of a field outside the list it says nothing, since the list may be empty.
        const auto list = field_of(parts[0], locals);
        if (condition.name != (holds ? "all" : "exists") || !list || !is_within(field_, *list) ||
            parts[0].type.kind() != cel::Kind::list) {
          return std::nullopt;
        }
        return implied(parts[2], holds, locals_inside(condition, locals));
      }
      default:
        return compared(condition, holds, locals);
    }
  }

 private:
  [[nodiscard]] Most highest(const schema::Bound& bound) const {
    if (bound.value.sign() <= 0) return Decimal();
    const auto step = step_of(shape_);
    const auto rest = step ? bound.value.remainder(*step) : std::nullopt;
    if (!step || !rest) return bound.value;
    return bound.value.minus(rest->sign() == 0 && bound.exclusive ? *step : *rest);
  }

  [[nodiscard]] Most compared(const cel::Node& condition, bool holds, const Locals& locals) const {
    const cel::Op op = condition.op;
    if (op < cel::Op::less || op > cel::Op::greater_equal) return std::nullopt;
    const std::size_t smaller = (op == cel::Op::less || op == cel::Op::less_equal) == holds ? 0 : 1;
    const auto bound = fixed_value(condition.children[1 - smaller]);
    if (field_of(condition.children[smaller], locals) != field_ || !bound || !bound->is_number()) {
      return std::nullopt;
    }
    return highest({bound->number(), (op == cel::Op::less || op == cel::Op::greater) == holds});
  }

  const cel::Path& field_;
  const schema::Shape& shape_;
};

bool is_never_negative(const Program& program, const cel::Node& expression) {
  if (const auto value = fixed_value(expression)) {
    return value->is_number() && value->number().sign() >= 0;
  }
  const auto field = field_of(expression);
  const schema::Shape* shape = field ? declared_shape(program, *field) : nullptr;
  return shape != nullptr && shape->minimum && shape->minimum->value.sign() >= 0;
}

Most greatest_value(const Program& program, const Meter& meter, const cel::Node& expression) {
  if (const auto value = cel::constant_of(expression)) return greatest_in(*value);
  if (const auto field = field_of(expression)) return field_ceiling(program, meter.traced(*field));
  const std::vector<cel::Node>& parts = expression.children;
  const auto of = [&](std::size_t part) { return greatest_value(program, meter, parts[part]); };
  switch (expression.op) {
    case cel::Op::widen:
      return of(0);
    case cel::Op::index:
      return parts[0].op == cel::Op::constant ? of(0) : std::nullopt;
    case cel::Op::conditional:
      return greater(of(1), of(2));
    case cel::Op::call:
      return is_call(expression, "orValue") || is_call(expression, "or") ? greater(of(0), of(1))
                                                                         : std::nullopt;
    case cel::Op::add: {
      const Most left = of(0);
      const Most right = of(1);
      return left && right ? left->plus(*right) : std::nullopt;
    }
    case cel::Op::multiply:
      // Two negative factors could make any product.
      return is_never_negative(program, parts[0]) || is_never_negative(program, parts[1])
                 ? product(of(0), of(1))
                 : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

Most field_ceiling(const Program& program, const cel::Path& field) {
  const schema::Shape* shape = declared_shape(program, field);
  if (shape == nullptr) return std::nullopt;
  const FieldBounds bounds(field, *shape);
  Most most = bounds.declared();
  Most allowed = Decimal();  // some allow rule holds, and no other rule does
  for (const Rule& rule : program.rules) {
    const bool allows = rule.answer == Answer::allow;
    const Most bound = bounds.implied(on_fields(rule.condition.root()), allows, {});
    if (allows) {
      allowed = greater(allowed, bound);
    } else {
      most = lesser(most, bound);
    }
  }
  return lesser(most, allowed);
}

Most ceiling_of(const Program& program, const Meter& meter, const cel::Node& expression) {
  return greatest_value(program, meter, Unbinder::unbound(expression));
}

std::optional<cel::Path> summed_field(const Meter& meter) {
  const auto field =
      meter.sum.expression ? field_of(on_fields(meter.sum.expression->root())) : std::nullopt;
  return field ? std::optional(meter.traced(*field)) : std::nullopt;
}

}  // namespace wg::policy
