// Most conditions compare fields, constants and sums of two. These runners do that without making
// a Value of each operand. They take the same steps as the general ones, and leave every error to
// them. Without them the refund rules take 1.6 times as long, and are no longer twice as fast as
// cel-go's.
#include "cel/evaluator.hpp"
#include "cel/input_field.hpp"

namespace wg::cel {
namespace {

bool is_plain(const Node& node, Kind kind) {
  return node.type.kind() == kind &&
         (node.op == Op::constant ? node.value.kind == kind : is_input_field(node));
}

bool is_plain_sum(const Node& node) {
  return is_plain(node, Kind::decimal) ||
         ((node.op == Op::add || node.op == Op::subtract) &&
          is_plain(node.children[0], Kind::decimal) && is_plain(node.children[1], Kind::decimal));
}

const Decimal* plain_decimal(const Node& node, const Context& context) {
  if (node.op == Op::constant) return &node.value.exact;
  const json::Value* value = locate(node, context);
  return value != nullptr && value->is_number() ? &value->number() : nullptr;
}

// `room` holds the result of an addition.
const Decimal* plain_sum(const Node& node, const Context& context, Decimal& room) {
  if (node.op != Op::add && node.op != Op::subtract) return plain_decimal(node, context);
  const Decimal* left = plain_decimal(node.children[0], context);
  const Decimal* right = plain_decimal(node.children[1], context);
  if (left == nullptr || right == nullptr) return nullptr;
  const auto sum = node.op == Op::add ? left->plus(*right) : left->minus(*right);
  return sum ? &(room = *sum) : nullptr;
}

std::optional<std::string_view> plain_text(const Node& node, const Context& context) {
  if (node.op == Op::constant) return node.value.text;
  const json::Value* value = locate(node, context);
  if (value == nullptr || !value->is_string()) return std::nullopt;
  return value->string();
}

// Comparing text this short takes no step.
constexpr std::size_t kFreeText = 15;

[[gnu::flatten]] Value compare_sums(const Node& node, Context& context) {
  std::array<Decimal, 2> room;
  const Decimal* left = plain_sum(node.children[0], context, room[0]);
  const Decimal* right = plain_sum(node.children[1], context, room[1]);
  if (left == nullptr || right == nullptr) return runner_for(node)(node, context);
  return Value(satisfies(node.op, *left <=> *right));
}

[[gnu::flatten]] Value compare_texts(const Node& node, Context& context) {
  const auto left = plain_text(node.children[0], context);
  const auto right = plain_text(node.children[1], context);
  if (!left || !right || left->size() > kFreeText) return runner_for(node)(node, context);
  return Value(same_text(*left, *right) == (node.op == Op::equal));
}

[[gnu::flatten]] Value find_text(const Node& node, Context& context) {
  const auto text = plain_text(node.children[0], context);
  if (!text || text->size() > kFreeText) return runner_for(node)(node, context);
  const auto [items, count] = node.children[1].value.items;
  std::size_t place = 0;
  while (place < count && !same_text(*text, items[place].text)) ++place;
  return context.spend(std::min(place + 1, count)) ? Value(place < count) : out_of_steps();
}

bool is_list_of_texts(const Node& node) {
  const Value& list = node.value;
  return node.op == Op::constant && list.kind == Kind::list && !list.in_place &&
         std::all_of(list.items.data, list.items.data + list.items.count,
                     [](const Value& item) { return item.kind == Kind::string; });
}

}  // namespace

Runner shortcut_for(const Node& node) {
  if (node.op < Op::equal || node.op > Op::in) return nullptr;
  const Node& left = node.children[0];
  const Node& right = node.children[1];
  if (node.op == Op::in) {
    return is_plain(left, Kind::string) && is_list_of_texts(right) ? find_text : nullptr;
  }
  if (is_plain_sum(left) && is_plain_sum(right)) return compare_sums;
  const bool texts = is_plain(left, Kind::string) && is_plain(right, Kind::string);
  return texts && (node.op == Op::equal || node.op == Op::not_equal) ? compare_texts : nullptr;
}

}  // namespace wg::cel
