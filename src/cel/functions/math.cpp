#include <cmath>
#include <limits>

#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

Value absolute(const Call& call) {
  const Kind kind = call.node.type.kind();
  if (kind == Kind::floating) return Value(std::abs(call[0].floating));
  if (kind == Kind::decimal || call[0].kind == Kind::decimal) {
    const Decimal number = call[0].decimal();
    return Value(number.sign() < 0 ? -number : number);
  }
  if (call[0].integer == std::numeric_limits<std::int64_t>::min()) return integer_overflow();
  return Value(std::abs(call[0].integer));
}

// Combines `total` with each item of the call's list.
template <typename Combine>
Value reduce_items(const Call& call, Value total, Combine combine) {
  const std::size_t count = count_items(call[0]);
  if (!call.context.spend(2 * count)) return out_of_steps();
  for (std::size_t i = 0; i < count && !total.failed(); ++i) {
    const Value item = item_at(call[0], i);
    total = item.failed() ? item : combine(total, item);
  }
  return total;
}

template <bool kGreatest>
Value extreme(const Call& call) {
  if (count_items(call[0]) == 0) return failure("an empty list has no least or greatest item");
  return reduce_items(call, item_at(call[0], 0), [&](const Value& best, const Value& item) {
    const bool text = item.kind == Kind::string || item.kind == Kind::bytes;
    if (text && !call.context.spend_bytes(item.text.size())) return out_of_steps();
    const std::partial_ordering found = order(item, best);
    if (found == std::partial_ordering::unordered) return failure("NaN has no order");
    return (kGreatest ? std::is_gt(found) : std::is_lt(found)) ? item : best;
  });
}

Value sum_of_items(const Call& call) {
  bool wide = false;
  const Value total =
      reduce_items(call, Value(Decimal()), [&](const Value& sum, const Value& item) {
        wide = wide || item.kind == Kind::decimal;
        return exact_result(sum.exact.plus(item.decimal()));
      });
  if (total.failed() || call.node.type.kind() == Kind::decimal) return total;
  // As with +, signed ints give a signed one.
  return wide || total.exact.to_int() ? wide_result(total.exact) : integer_overflow();
}

// The whole number next to the argument: below it, above it, or (0) nearest, with halves away
// from zero.
template <int kDirection>
Value rounded(const Call& call) {
  const Decimal number = call[0].decimal();
  if (number.is_integer()) return Value(number);
  const Decimal whole = number.truncated();
  const Decimal away(number.sign());
  bool outward = kDirection == number.sign();
  if (kDirection == 0) {
    static const Decimal kHalf = Decimal::parse("0.5").value_or(Decimal());
    const Decimal fraction = number.minus(whole).value_or(Decimal());
    outward = fraction >= kHalf || fraction <= -kHalf;
  }
  return outward ? exact_result(whole.plus(away)) : Value(whole);
}

}  // namespace

void add_math_functions(std::vector<Function>& table) {
  const Type decimal = Type::decimal();
  // Decimals come before doubles, so that number literals stay exact.
  for (const Type& number : {Type::integer(), decimal, Type(Kind::floating)}) {
    const Type list = Type::list(number);
    table.push_back({"math.abs", Style::global, {number}, number, absolute});
    table.push_back({"math.least", Style::global, {list}, number, extreme<false>});
    table.push_back({"math.greatest", Style::global, {list}, number, extreme<true>});
    if (number.kind() == Kind::floating) continue;
    table.push_back({"sum", Style::method, {list}, number, sum_of_items});
  }
  const Type item(Kind::parameter);
  table.push_back(
      {"min", Style::method, {Type::list(item)}, item, extreme<false>, nullptr, Needs::order});
  table.push_back(
      {"max", Style::method, {Type::list(item)}, item, extreme<true>, nullptr, Needs::order});
  table.push_back({"math.floor", Style::global, {decimal}, decimal, rounded<-1>});
  table.push_back({"math.ceil", Style::global, {decimal}, decimal, rounded<1>});
  table.push_back({"math.round", Style::global, {decimal}, decimal, rounded<0>});
}

}  // namespace wg::cel
