#include <new>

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
        cost_(node.weight - node.children[0].weight) {
    context.local(node.children[1].slot) = &item;
  }

  // False at the end, or when the steps have run out.
  bool next() {
    if (index_ == count || !context_.spend(cost_)) return false;
    item = item_at(range, index_++);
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

 private:
  Context& context_;
  std::size_t cost_;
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

}  // namespace

Runner macro_runner(const Node& node) {
  if (node.name == "all") return run_quantifier<false>;
  if (node.name == "exists") return run_quantifier<true>;
  if (node.name == "exists_one") return run_exists_one;
  return node.name == "map" ? run_collector<true> : run_collector<false>;
}

}  // namespace wg::cel
