// Makes the lists and maps that an evaluation owns.
#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <new>
#include <numeric>

#include "cel/value.hpp"

namespace wg::cel {
namespace {

// The steps of one comparison.
std::size_t cost_of_key(const Value& key) {
  const bool text = key.kind == Kind::string || key.kind == Kind::bytes;
  return 1 + (text ? key.text.size() / 16 : 0);
}

}  // namespace

Value loaded_list(const Value& list, Context& context) {
  if (!list.in_place) return list;
  const std::size_t count = count_items(list);
  Value* items = context.allocate_values(count);
  if (items == nullptr) return out_of_steps();
  for (std::size_t i = 0; i < count; ++i) {
    if (new (items + i) Value(item_at(list, i)); items[i].failed()) return items[i];
  }
  return {Kind::list, Value::Items{items, count}};
}

Value make_list(std::span<const Value> items, Context& context) {
  Value* copy = context.allocate_values(items.size());
  if (copy == nullptr) return out_of_steps();
  std::uninitialized_copy(items.begin(), items.end(), copy);
  return {Kind::list, Value::Items{copy, items.size()}};
}

Value make_map(std::span<const Value> keys_and_values, Context& context) {
  const std::size_t count = keys_and_values.size() / 2;
  std::vector<const Value*> keys;
  std::size_t cost = 0;
  for (std::size_t i = 0; i < count; ++i) {
    cost += cost_of_key(*keys.emplace_back(&keys_and_values[2 * i]));
  }
  Value* items = context.allocate_values(2 * count);
  if (!context.spend(cost * std::bit_width(count))) return out_of_steps();
  std::sort(keys.begin(), keys.end(),
            [](const Value* a, const Value* b) { return key_before(*a, *b); });
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0 && std::is_eq(order(*keys[i - 1], *keys[i]))) return failure("a map repeats a key");
    std::uninitialized_copy_n(keys[i], 2, items + 2 * i);
  }
  return {Kind::map, Value::Items{items, count}};
}

Value sorted_list(std::span<const Value> items, std::span<const Value> keys, Context& context) {
  std::size_t cost = 0;
  for (const Value& key : keys) {
    if (key.kind == Kind::floating && std::isnan(key.floating)) return failure("NaN has no order");
    cost += cost_of_key(key);
  }
  Value* sorted = context.allocate_values(items.size());
  if (!context.spend(cost * std::bit_width(keys.size()))) return out_of_steps();
  std::vector<std::size_t> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  std::sort(places.begin(), places.end(), [&](std::size_t a, std::size_t b) {
    const std::partial_ordering found = order(keys[a], keys[b]);
    return std::is_eq(found) ? a < b : std::is_lt(found);
  });
  for (std::size_t i = 0; i < places.size(); ++i) new (sorted + i) Value(items[places[i]]);
  return {Kind::list, Value::Items{sorted, items.size()}};
}

}  // namespace wg::cel
