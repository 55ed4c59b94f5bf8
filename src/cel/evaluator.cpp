#include "cel/evaluator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "cel/calendar.hpp"
#include "cel/functions/table.hpp"
#include "cel/input_field.hpp"

namespace wg::cel {
namespace {

Value no_such_key() { return failure("a map has no such key"); }

Value run_constant(const Node& node, Context& /*context*/) { return node.value; }
Value run_local(const Node& node, Context& context) { return *context.local(node.slot); }
Value run_widen(const Node& node, Context& context) { return evaluate(node.children[0], context); }

// A timestamp or a duration is parsed at each reading.
Value read(const json::Value* value, const Type& type, Context& context) {
  if (value == nullptr) return unfit_input();
  if (type.kind() == Kind::timestamp || type.kind() == Kind::duration) (void)context.spend(8);
  return load(*value, type);
}

Value run_input_field(const Node& node, Context& context) {
  return read(locate(node, context), node.type, context);
}

Value run_variable(const Node& node, Context& context) {
  const Input* input = context.input(node.slot);
  if (const auto* text = std::get_if<std::string_view>(input)) {
    return node.type.kind() == Kind::string ? Value(Kind::string, *text) : unfit_input();
  }
  if (const auto* time = std::get_if<Time>(input)) {
    if (node.type.kind() != Kind::timestamp) return unfit_input();
    return timestamp_result(Nanoseconds{time->time_since_epoch().count()} * 1000);
  }
  return run_input_field(node, context);
}

Value look_up(const Value& map, const Value& key, Context& context) {
  const auto index = find_key(map, key, context);
  return index ? map_value_at(map, *index) : no_such_key();
}

Value run_select(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  if (operand.failed()) return operand;
  if (operand.kind == Kind::map) return look_up(operand, {Kind::string, node.name}, context);
  return read(present_member(*operand.source.value, node.name), node.type, context);
}

Value run_has(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  if (operand.failed()) return operand;
  if (operand.in_place) return Value(present_member(*operand.source.value, node.name) != nullptr);
  return Value(find_key(operand, {Kind::string, node.name}, context).has_value());
}

Value run_index(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& container, const Value& key) {
    if (container.kind == Kind::map) return look_up(container, key, context);
    const auto index = static_cast<std::size_t>(key.integer);
    return index < count_items(container) ? item_at(container, index)
                                          : failure("a list index is out of range");
  });
}

Value run_list(const Node& node, Context& context) {
  Value* items = context.allocate_values(node.children.size());
  if (items == nullptr) return out_of_steps();
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (new (items + i) Value(evaluate(node.children[i], context)); items[i].failed()) {
      return items[i];
    }
  }
  return {Kind::list, Value::Items{items, node.children.size()}};
}

Value run_map(const Node& node, Context& context) {
  const Value written = run_list(node, context);
  if (written.failed()) return written;
  const std::size_t count = written.items.count / 2;
  std::vector<const Value*> keys;
  std::size_t cost = count;
  for (std::size_t i = 0; i < count; ++i) {
    const Value* key = keys.emplace_back(written.items.data + 2 * i);
    if (key->kind == Kind::string) cost += key->text.size() / 16;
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

Value run_not(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  return operand.failed() ? operand : Value(!operand.boolean);
}

// An operand that settles the answer outweighs an error in another, whichever comes first.
Value run_logic(const Node& node, Context& context) {
  const bool decisive = node.op == Op::logical_or;
  std::string_view cause;
  for (const Node& child : node.children) {
    const Value operand = evaluate(child, context);
    if (!operand.failed()) {
      if (operand.boolean == decisive) return Value(decisive);
    } else if (context.exhausted()) {
      return operand;
    } else if (cause.empty()) {
      cause = operand.text;
    }
  }
  return cause.empty() ? Value(!decisive) : failure(cause);
}

Value run_conditional(const Node& node, Context& context) {
  const Value test = evaluate(node.children[0], context);
  return test.failed() ? test : evaluate(node.children[test.boolean ? 1 : 2], context);
}

Value run_equality(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    const Value same = equal(a, b, context);
    return same.failed() ? same : Value(same.boolean == (node.op == Op::equal));
  });
}

Value run_ordering(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& a, const Value& b) {
    if ((a.kind == Kind::string || a.kind == Kind::bytes) &&
        !context.spend_bytes(std::min(a.text.size(), b.text.size()))) {
      return out_of_steps();
    }
    return Value(satisfies(node.op, order(a, b)));
  });
}

Value run_in(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& item, const Value& container) {
    if (container.kind == Kind::map) return Value(find_key(container, item, context).has_value());
    const std::size_t count = count_items(container);
    for (std::size_t i = 0; i < count; ++i) {
      if (!context.spend(1)) return out_of_steps();
      const Value same = container.in_place ? equal(item, item_at(container, i), context)
                                            : equal(item, container.items.data[i], context);
      if (same.failed()) return same;
      if (same.boolean) return Value(true);
    }
    return Value(false);
  });
}

Value run_call(const Node& node, Context& context) {
  std::array<Value, kMaxArguments> arguments;
  const std::size_t count = node.children.size();
  for (std::size_t i = 0; i < count; ++i) {
    arguments[i] = evaluate(node.children[i], context);
    if (arguments[i].failed()) return arguments[i];
    const bool text = arguments[i].kind == Kind::string || arguments[i].kind == Kind::bytes;
    if (text && !context.spend_bytes(arguments[i].text.size())) return out_of_steps();
  }
  return node.function->apply({{arguments.data(), count}, node, context});
}

}  // namespace

Runner runner_for(const Node& node) {
  switch (node.op) {
    case Op::constant:
      return run_constant;
    case Op::variable:
      return run_variable;
    case Op::local:
      return run_local;
    case Op::select:
      return is_input_field(node) ? run_input_field : run_select;
    case Op::has:
      return run_has;
    case Op::index:
      return run_index;
    case Op::list:
      return run_list;
    case Op::map:
      return run_map;
    case Op::logical_not:
      return run_not;
    case Op::logical_and:
    case Op::logical_or:
      return run_logic;
    case Op::conditional:
      return run_conditional;
    case Op::equal:
    case Op::not_equal:
      return run_equality;
    case Op::less:
    case Op::less_equal:
    case Op::greater:
    case Op::greater_equal:
      return run_ordering;
    case Op::in:
      return run_in;
    case Op::call:
      return run_call;
    case Op::macro:
      return macro_runner(node);
    case Op::widen:
      return run_widen;
    default:
      return arithmetic_runner(node);
  }
}

}  // namespace wg::cel
