#include "cel/evaluator.hpp"

#include <algorithm>
#include <array>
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
    const Kind kind = node.type.kind();
    return kind == Kind::string || kind == Kind::writ ? Value(kind, *text) : unfit_input();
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

Value optional_entry(const Value& map, const Value& key, Context& context) {
  const auto index = find_key(map, key, context);
  return index ? wrapped(map_value_at(map, *index)) : no_value();
}

Value run_optional_select(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  if (operand.failed() || !has_value(operand)) return operand;
  if (operand.kind == Kind::map) return optional_entry(operand, {Kind::string, node.name}, context);
  const json::Value* member = present_member(*operand.source.value, node.name);
  return member != nullptr ? read(member, node.type.element(), context) : no_value();
}

Value run_has(const Node& node, Context& context) {
  const Value operand = evaluate(node.children[0], context);
  if (operand.failed()) return operand;
  if (!has_value(operand)) return Value(false);
  if (operand.in_place) return Value(present_member(*operand.source.value, node.name) != nullptr);
  return Value(find_key(operand, {Kind::string, node.name}, context).has_value());
}

Value run_index(const Node& node, Context& context) {
  return with_operands(node, context, [&](const Value& container, const Value& key) {
    if (container.kind == Kind::map) return look_up(container, key, context);
    const auto index = static_cast<std::size_t>(key.clamped());
    return index < count_items(container) ? item_at(container, index)
                                          : failure("a list index is out of range");
  });
}

Value run_optional_index(const Node& node, Context& context) {
  const Value container = evaluate(node.children[0], context);
  if (container.failed() || !has_value(container)) return container;
  const Value key = evaluate(node.children[1], context);
  if (key.failed()) return key;
  if (container.kind == Kind::map) return optional_entry(container, key, context);
  const auto index = static_cast<std::size_t>(key.clamped());
  return index < count_items(container) ? wrapped(item_at(container, index)) : no_value();
}

// An entry that is left out has the kind `nothing`.
Value run_maybe(const Node& node, Context& context) {
  const Value entry = evaluate(node.children[0], context);
  return has_value(entry) ? unwrapped(entry) : Value(Kind::nothing, std::string_view());
}

// For a map too, whose keys and values it gives in turn.
Value run_list(const Node& node, Context& context) {
  Value* items = context.allocate_values(node.children.size());
  if (items == nullptr) return out_of_steps();
  std::size_t count = 0;
  for (const Node& child : node.children) {
    const Value* item = new (items + count++) Value(evaluate(child, context));
    if (item->failed()) return *item;
    if (item->kind == Kind::nothing) count -= node.op == Op::map ? 2 : 1;
  }
  return {Kind::list, Value::Items{items, count}};
}

Value run_map(const Node& node, Context& context) {
  const Value written = run_list(node, context);
  return written.failed() ? written : make_map(items_of(written), context);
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

// or() and orValue() read their argument only when they need it.
Value run_fallback(const Node& node, Context& context) {
  const Value first = evaluate(node.children[0], context);
  if (!has_value(first)) return evaluate(node.children[1], context);
  return node.name == "or" ? first : unwrapped(first);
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
      if (node.optional) return run_optional_select;
      return is_input_field(node) ? run_input_field : run_select;
    case Op::has:
      return run_has;
    case Op::index:
      return node.optional ? run_optional_index : run_index;
    case Op::maybe:
      return run_maybe;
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
      return node.function->apply == nullptr ? run_fallback : run_call;
    case Op::macro:
      return macro_runner(node);
    case Op::widen:
      return run_widen;
    default:
      return arithmetic_runner(node);
  }
}

}  // namespace wg::cel
