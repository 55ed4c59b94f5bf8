// The functions of CEL's optional types.
#include "cel/calendar.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

bool is_zero(const Value& value) {
  switch (value.kind) {
    case Kind::null:
      return true;
    case Kind::boolean:
      return !value.boolean;
    case Kind::integer:
    case Kind::decimal:
      return value.decimal().sign() == 0;
    case Kind::unsigned_integer:
      return value.natural == 0;
    case Kind::floating:
      return value.floating == 0;
    case Kind::string:
    case Kind::bytes:
      return value.text.empty();
    case Kind::duration:
      return value.nanoseconds == 0;
    case Kind::timestamp:
      return value.nanoseconds == kFirstTime;
    case Kind::list:
    case Kind::map:
    case Kind::object:
      return count_items(value) == 0;
    default:
      return false;
  }
}

Value optional_of(const Call& call) { return wrapped(call[0]); }
Value optional_none(const Call& /*call*/) { return no_value(); }
Value optional_has_value(const Call& call) { return Value(has_value(call[0])); }

Value optional_holds(const Call& call) {
  return has_value(call[0]) ? equal(unwrapped(call[0]), call[1], call.context) : Value(false);
}

Value optional_of_non_zero(const Call& call) {
  const bool nested = call.node.children[0].type.kind() == Kind::optional;
  return !nested && is_zero(call[0]) ? no_value() : wrapped(call[0]);
}

Value optional_value(const Call& call) {
  return has_value(call[0]) ? unwrapped(call[0]) : failure("an optional has no value");
}

template <bool kLast>
Value end_item(const Call& call) {
  const std::size_t count = count_items(call[0]);
  return count == 0 ? no_value() : wrapped(item_at(call[0], kLast ? count - 1 : 0));
}

Value present_values(const Call& call) {
  const std::size_t count = count_items(call[0]);
  if (!call.context.spend(count)) return out_of_steps();
  std::vector<Value> present;
  for (std::size_t i = 0; i < count; ++i) {
    if (const Value item = item_at(call[0], i); has_value(item)) present.push_back(unwrapped(item));
  }
  return make_list(present, call.context);
}

}  // namespace

void add_optional_functions(std::vector<Function>& table) {
  const Type item(Kind::parameter);
  const Type optional = Type::optional(item);
  const Type list = Type::list(item);
  table.insert(
      table.end(),
      {
          {"optional.of", Style::global, {item}, optional, optional_of},
          {"optional.ofNonZeroValue", Style::global, {item}, optional, optional_of_non_zero},
          {"optional.none", Style::global, {}, Type::optional(Type(Kind::nothing)), optional_none},
          {"optional.unwrap", Style::global, {Type::list(optional)}, list, present_values},
          {"unwrapOpt", Style::method, {Type::list(optional)}, list, present_values},
          {"hasValue", Style::method, {optional}, Type::boolean(), optional_has_value},
          {"hasValue",
           Style::method,
           {optional, item},
           Type::boolean(),
           optional_holds,
           nullptr,
           Needs::equality},
          {"value", Style::method, {optional}, item, optional_value},
          {"or", Style::method, {optional, optional}, optional, nullptr},
          {"orValue", Style::method, {optional, item}, item, nullptr},
          {"first", Style::method, {list}, optional, end_item<false>},
          {"last", Style::method, {list}, optional, end_item<true>},
      });
}

}  // namespace wg::cel
