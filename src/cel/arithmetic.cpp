#include <limits>
#include <memory>
#include <new>

#include "cel/calendar.hpp"
#include "cel/evaluator.hpp"

namespace wg::cel {
namespace {

Value division_by_zero() { return failure("division by zero"); }

template <typename Whole>
Value whole_arithmetic(Op op, Whole a, Whole b) {
  Whole result = 0;
  bool overflow = false;
  if (op == Op::add) {
    overflow = __builtin_add_overflow(a, b, &result);
  } else if (op == Op::subtract) {
    overflow = __builtin_sub_overflow(a, b, &result);
  } else if (op == Op::multiply) {
    overflow = __builtin_mul_overflow(a, b, &result);
  } else if (b == 0) {
    return division_by_zero();
  } else {
    overflow = std::is_signed_v<Whole> && a == std::numeric_limits<Whole>::min() && b == Whole(-1);
    if (!overflow) result = op == Op::divide ? a / b : a % b;
  }
  return overflow ? integer_overflow() : Value(result);
}

// For ints of which one is above 2^63 - 1. The result may be too.
Value wide_arithmetic(Op op, const Value& a, const Value& b) {
  const auto whole = [](const Value& value) {
    return value.kind == Kind::integer ? __int128{value.integer}
                                       : __int128{value.exact.to_unsigned().value_or(0)};
  };
  const __int128 left = whole(a);
  const __int128 right = whole(b);
  __int128 result = op == Op::add ? left + right : left - right;
  if (op == Op::multiply && __builtin_mul_overflow(left, right, &result)) return integer_overflow();
  if (op == Op::divide || op == Op::remainder) {
    if (right == 0) return division_by_zero();
    result = op == Op::divide ? left / right : left % right;
  }
  if (result == static_cast<std::int64_t>(result)) return Value(static_cast<std::int64_t>(result));
  const auto natural = static_cast<std::uint64_t>(result);
  return result == natural ? Value(Decimal::from_unsigned(natural)) : integer_overflow();
}

Value run_integers(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    if (a.kind == Kind::decimal || b.kind == Kind::decimal) return wide_arithmetic(node.op, a, b);
    return a.kind == Kind::integer ? whole_arithmetic(node.op, a.integer, b.integer)
                                   : whole_arithmetic(node.op, a.natural, b.natural);
  });
}

Value run_doubles(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    if (node.op == Op::add) return Value(a.floating + b.floating);
    if (node.op == Op::subtract) return Value(a.floating - b.floating);
    return Value(node.op == Op::multiply ? a.floating * b.floating : a.floating / b.floating);
  });
}

Value run_decimal_sum(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    const auto sum = a.decimal().plus(node.op == Op::add ? b.decimal() : -b.decimal());
    return exact_result(sum);
  });
}

Value run_decimal_product(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& left, const Value& right) {
    const Decimal a = left.decimal();
    const Decimal b = right.decimal();
    if (node.op == Op::multiply) return exact_result(a.times(b));
    if (b.sign() == 0) return division_by_zero();
    // Long division takes a pass for each digit.
    if (!context.spend(node.op == Op::divide ? 20 : 200)) return out_of_steps();
    return exact_result(node.op == Op::divide ? a.divided_by(b) : a.remainder(b));
  });
}

Value run_times(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    const Nanoseconds result =
        a.nanoseconds + (node.op == Op::add ? b.nanoseconds : -b.nanoseconds);
    return node.type.kind() == Kind::timestamp ? timestamp_result(result) : duration_result(result);
  });
}

Value run_joined_text(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    const std::size_t size = a.text.size() + b.text.size();
    char* joined = context.allocate(size);
    if (joined == nullptr) return out_of_steps();
    b.text.copy(joined + a.text.copy(joined, size), size);
    return Value(a.kind, std::string_view(joined, size));
  });
}

Value run_joined_lists(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    const std::size_t first = count_items(a);
    const std::size_t count = first + count_items(b);
    Value* items = context.allocate_values(count);
    if (items == nullptr) return out_of_steps();
    for (std::size_t i = 0; i < count; ++i) {
      new (items + i) Value(i < first ? item_at(a, i) : item_at(b, i - first));
      if (items[i].failed()) return items[i];
    }
    return Value(Kind::list, Value::Items{items, count});
  });
}

Value run_negate(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  if (operand.failed()) return operand;
  switch (node.type.kind()) {
    case Kind::integer:
      if (operand.kind == Kind::decimal) return wide_result(-operand.exact);
      return whole_arithmetic<std::int64_t>(Op::subtract, 0, operand.integer);
    case Kind::floating:
      return Value(-operand.floating);
    case Kind::duration:
      return duration_result(-operand.nanoseconds);
    default:
      return Value(-operand.decimal());
  }
}

}  // namespace

Runner arithmetic_runner(const Node& node) {
  if (node.op == Op::negate) return run_negate;
  switch (node.type.kind()) {
    case Kind::decimal:
      return node.op == Op::add || node.op == Op::subtract ? run_decimal_sum : run_decimal_product;
    case Kind::floating:
      return run_doubles;
    case Kind::timestamp:
    case Kind::duration:
      return run_times;
    case Kind::string:
    case Kind::bytes:
      return run_joined_text;
    case Kind::list:
      return run_joined_lists;
    default:
      return run_integers;
  }
}

}  // namespace wg::cel
