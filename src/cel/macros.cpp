#include <new>
#include <utility>
#include <vector>

#include "cel/evaluator.hpp"

namespace wg::cel {
namespace {

// The items of a macro's range, each bound in turn to its variable.
class Loop {
 public:
  Loop(const Node& node, Context& context)
      : range(evaluate(node.children[0], context)),
        count(range.failed() ? 0 : count_items(range)),
        context_(context),
        cost_(node.weight - node.children[0].weight),
        keyed_(node.keyed) {
    context.local(node.children[1].slot) = &item;
    if (keyed_) context.local(node.slot) = &key;
  }

  // False at the end, or when the steps have run out.
  bool next() {
    if (index_ == count || !context_.spend(cost_)) return false;
    item = item_at(range, index_);
    if (keyed_ && range.kind == Kind::map) {
      key = std::exchange(item, map_value_at(range, index_));
    } else if (keyed_) {
      key = Value(static_cast<std::int64_t>(index_));
    }
    ++index_;
    return true;
  }

  // `result`, unless the range was an error or was not gone through.
  [[nodiscard]] Value finish(const Value& result) const {
    if (range.failed()) return range;
    return context_.exhausted() ? out_of_steps() : result;
  }

  const Value range;
  const std::size_t count;
  Value item;
  Value key;  // or index

 private:
  Context& context_;
  std::size_t cost_;
  bool keyed_;
  std::size_t index_ = 0;
};

// Like a chain of || or &&: an item that settles the answer outweighs an error in another.
template <bool kDecisive>
Value run_quantifier(const Node& node, Context& context) {
  Loop loop(node, context);
  Value result(!kDecisive);
  while (loop.next()) {
    const Value test = evaluate(node.children[2], context);
    if (!test.failed() && test.boolean == kDecisive) return test;
    if (test.failed() && !result.failed()) result = test;
  }
  return loop.finish(result);
}

Value run_exists_one(const Node& node, Context& context) {
  Loop loop(node, context);
  std::size_t passed = 0;
  while (loop.next()) {
    const Value test = evaluate(node.children[2], context);
    if (test.failed()) return test;
    if (test.boolean) ++passed;
  }
  return loop.finish(Value(passed == 1));
}

template <bool kMaps>
Value run_collector(const Node& node, Context& context) {
  Loop loop(node, context);
  Value* items = context.allocate_values(loop.count);
  std::size_t count = 0;
  while (loop.next()) {
    if (!kMaps || node.children.size() == 4) {
      const Value test = evaluate(node.children[2], context);
      if (test.failed()) return test;
      if (!test.boolean) continue;
    }
    const Value* item =
        new (items + count++) Value(kMaps ? evaluate(node.children.back(), context) : loop.item);
    if (item->failed()) return *item;
  }
  return loop.finish({Kind::list, Value::Items{items, count}});
}

Value run_sort_by(const Node& node, Context& context) {
  Loop loop(node, context);
  std::vector<Value> items;
  std::vector<Value> keys;
  while (loop.next()) {
    if (items.emplace_back(loop.item).failed()) return loop.item;
    if (keys.emplace_back(evaluate(node.children[2], context)).failed()) return keys.back();
  }
  return loop.finish(sorted_list(items, keys, context));
}

// transformMap gives a value for each key, and transformMapEntry a map of any entries.
template <bool kEntries>
Value run_map_builder(const Node& node, Context& context) {
  Loop loop(node, context);
  std::vector<Value> entries;
  while (loop.next()) {
    if (node.children.size() == 4) {
      const Value test = evaluate(node.children[2], context);
      if (test.failed()) return test;
      if (!test.boolean) continue;
    }
    const Value made = evaluate(node.children.back(), context);
    if (made.failed()) return made;
    const std::size_t count = kEntries ? count_items(made) : 1;
    if (!context.spend_bytes(2 * count * sizeof(Value))) break;
    for (std::size_t i = 0; i < count; ++i) {
      entries.push_back(kEntries ? item_at(made, i) : loop.key);
      if (entries.emplace_back(kEntries ? map_value_at(made, i) : made).failed()) {
        return entries.back();
      }
    }
  }
  return loop.finish(make_map(entries, context));
}

// An error is bound like any value, so it counts only where the variable is read.
Value run_bind(const Node& node, Context& context) {
  const Value bound = evaluate(node.children[0], context);
  context.local(node.children[1].slot) = &bound;
  return evaluate(node.children[2], context);
}

template <bool kFlat>
Value run_optional_map(const Node& node, Context& context) {
  const Value optional = evaluate(node.children[0], context);
  if (optional.failed() || !has_value(optional)) return optional;
  const Value bound = unwrapped(optional);
  context.local(node.children[1].slot) = &bound;
  const Value result = evaluate(node.children[2], context);
  return kFlat ? result : wrapped(result);
}

}  // namespace

Runner macro_runner(const Node& node) {
  if (node.name == "all") return run_quantifier<false>;
  if (node.name == "exists") return run_quantifier<true>;
  if (node.name == "exists_one") return run_exists_one;
  if (node.name == "sortBy") return run_sort_by;
  if (node.name == "transformMap") return run_map_builder<false>;
  if (node.name == "transformMapEntry") return run_map_builder<true>;
  if (node.name == "bind") return run_bind;
  if (node.name == "optMap") return run_optional_map<false>;
  if (node.name == "optFlatMap") return run_optional_map<true>;
  return node.name == "map" ? run_collector<true> : run_collector<false>;
}

}  // namespace wg::cel
