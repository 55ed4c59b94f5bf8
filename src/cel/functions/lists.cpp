// The functions of cel-go's lists and sets extensions, and Kubernetes' functions on lists.
#include <algorithm>
#include <new>

#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

using Values = std::span<const Value>;

// Calls `kApply` with the items of the first argument.
template <Value (*kApply)(const Call& call, Values items)>
Value with_items(const Call& call) {
  const Value list = loaded_list(call[0], call.context);
  return list.failed() ? list : kApply(call, items_of(list));
}

// The first or the last place of `wanted`, or -1.
Value place_of(const Value& wanted, Values items, Context& context, bool last = false) {
  for (std::size_t n = 0; n < items.size(); ++n) {
    if (!context.spend(1)) return out_of_steps();
    const std::size_t place = last ? items.size() - 1 - n : n;
    const Value same = equal(wanted, items[place], context);
    if (same.failed()) return same;
    if (same.boolean) return count_result(place);
  }
  return Value(std::int64_t{-1});
}

template <bool kLast>
Value index_of_item(const Call& call, Values items) {
  return place_of(call[1], items, call.context, kLast);
}

Value distinct(const Call& call, Values items) {
  std::vector<Value> kept;
  for (const Value& item : items) {
    const Value place = place_of(item, kept, call.context);
    if (place.failed()) return place;
    if (place.integer < 0) kept.push_back(item);
  }
  return make_list(kept, call.context);
}

Value reversed(const Call& call, Values items) {
  return make_list(std::vector(items.rbegin(), items.rend()), call.context);
}

Value sorted(const Call& call, Values items) { return sorted_list(items, items, call.context); }

Value is_sorted(const Call& call, Values items) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const bool text = items[i].kind == Kind::string || items[i].kind == Kind::bytes;
    if (!call.context.spend(1 + (text ? items[i].text.size() / 16 : 0))) return out_of_steps();
    if (std::is_gt(order(items[i - 1], items[i]))) return Value(false);
  }
  return Value(true);
}

Value slice(const Call& call, Values items) {
  const auto begin = static_cast<std::size_t>(call[1].clamped());
  const auto end = static_cast<std::size_t>(call[2].clamped());
  if (begin > end || end > items.size()) return failure("a slice is out of range");
  return {Kind::list, Value::Items{items.data() + begin, end - begin}};
}

// Adds to `flat` what lies `levels` lists down. Gives an error, or else null.
Value gather(const Value& list, int levels, std::vector<Value>& flat, Context& context) {
  for (std::size_t i = 0; i < count_items(list); ++i) {
    if (!context.spend_bytes(sizeof(Value))) return out_of_steps();
    Value item = item_at(list, i);
    if (levels == 0) flat.push_back(item);
    if (levels > 0 && !item.failed()) item = gather(item, levels - 1, flat, context);
    if (item.failed()) return item;
  }
  return {};
}

int list_depth(const Type& type) {
  return type.kind() == Kind::list ? 1 + list_depth(type.element()) : 0;
}

// The checker has worked out the type of the result, which tells how far to go.
Value flatten(const Call& call) {
  const int levels = list_depth(call.node.children[0].type) - list_depth(call.node.type);
  std::vector<Value> flat;
  const Value outcome = gather(call[0], levels, flat, call.context);
  return outcome.failed() ? outcome : make_list(flat, call.context);
}

Value range(const Call& call) {
  const std::int64_t count = call[0].clamped();
  if (count < 0) return failure("a range has a negative size");
  Value* items = call.context.allocate_values(std::min(count, kMaxSteps));
  if (items == nullptr) return out_of_steps();
  for (std::int64_t i = 0; i < count; ++i) new (items + i) Value(i);
  return {Kind::list, Value::Items{items, static_cast<std::size_t>(count)}};
}

// Whether some item of `sought` is in `list`, or with `kEvery` whether all are.
template <bool kEvery>
Value holds_items(const Value& list, const Value& sought, Context& context) {
  const Value known = loaded_list(list, context);
  if (known.failed()) return known;
  for (std::size_t i = 0; i < count_items(sought); ++i) {
    if (!context.spend(1)) return out_of_steps();
    const Value item = item_at(sought, i);
    const Value place = item.failed() ? item : place_of(item, items_of(known), context);
    if (place.failed()) return place;
    if ((place.integer >= 0) != kEvery) return Value(!kEvery);
  }
  return Value(kEvery);
}

Value has_all(const Call& call) { return holds_items<true>(call[0], call[1], call.context); }
Value has_any(const Call& call) { return holds_items<false>(call[0], call[1], call.context); }
Value has_only(const Call& call) { return holds_items<true>(call[1], call[0], call.context); }

Value has_exactly(const Call& call) {
  const Value all = has_all(call);
  return all.failed() || !all.boolean ? all : has_only(call);
}

}  // namespace

void add_list_functions(std::vector<Function>& table) {
  const Type item(Kind::parameter);
  const Type list = Type::list(item);
  const Type number = Type::integer();
  const Type truth = Type::boolean();
  const auto add = [&table](std::string_view name, std::vector<Type> parameters, const Type& result,
                            Value (*apply)(const Call&), Needs needs = Needs::nothing) {
    const Style style = name.find('.') == std::string_view::npos ? Style::method : Style::global;
    table.push_back({name, style, std::move(parameters), result, apply, nullptr, needs});
  };
  add("lists.range", {number}, Type::list(number), range);
  add("reverse", {list}, list, with_items<reversed>);
  add("slice", {list, number, number}, list, with_items<slice>);
  add("flatten", {list}, list, flatten);
  add("flatten", {list, number}, list, flatten);
  add("sort", {list}, list, with_items<sorted>, Needs::order);
  add("isSorted", {list}, truth, with_items<is_sorted>, Needs::order);
  add("distinct", {list}, list, with_items<distinct>, Needs::equality);
  add("indexOf", {list, item}, number, with_items<index_of_item<false>>, Needs::equality);
  add("lastIndexOf", {list, item}, number, with_items<index_of_item<true>>, Needs::equality);
  add("sets.contains", {list, list}, truth, has_all, Needs::equality);
  add("sets.intersects", {list, list}, truth, has_any, Needs::equality);
  add("sets.equivalent", {list, list}, truth, has_exactly, Needs::equality);
  add("hasAll", {list, list}, truth, has_all, Needs::equality);
  add("hasAny", {list, list}, truth, has_any, Needs::equality);
  add("hasOnly", {list, list}, truth, has_only, Needs::equality);
  add("hasExactly", {list, list}, truth, has_exactly, Needs::equality);
}

}  // namespace wg::cel
