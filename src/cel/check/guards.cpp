#include "cel/check/guards.hpp"

#include <algorithm>

namespace wg::cel {
namespace {

// A macro's variable is known by its slot, whatever its name.
bool same_expression(const Node& a, const Node& b) {
  return a.op == b.op && a.slot == b.slot && a.named == b.named &&
         (a.op == Op::local || a.name == b.name) &&
         std::equal(a.children.begin(), a.children.end(), b.children.begin(), b.children.end(),
                    same_expression);
}

// A constant, or the items of a list of constants.
std::optional<json::Array> constants_in(const Node& node) {
  if (const auto value = constant_of(node)) {
    return value->is_array() ? value->array() : json::Array{*value};
  }
  if (node.op != Op::list) return std::nullopt;
  json::Array values;
  for (const Node& item : node.children) {
    const auto value = constant_of(item);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

}  // namespace

void Guards::assume(const Node& condition, bool truth) {
  const std::vector<Node>& parts = condition.children;
  if (condition.op == Op::has && truth) {
    known_.push_back({&condition});
  } else if (condition.op == Op::call && condition.name == "hasValue" && truth && !parts.empty()) {
    if (parts[0].op == Op::select && parts[0].optional) known_.push_back({parts.data()});
  } else if (condition.op == Op::logical_not) {
    assume(parts[0], !truth);
  } else if (condition.op == (truth ? Op::logical_and : Op::logical_or)) {
    for (const Node& operand : parts) assume(operand, truth);
  } else if (condition.op == Op::equal || condition.op == Op::not_equal) {
    assume_value(parts[0], parts[1], truth == (condition.op == Op::equal));
    assume_value(parts[1], parts[0], truth == (condition.op == Op::equal));
  } else if (condition.op == Op::in && parts[1].type.kind() == Kind::list) {
    assume_value(parts[0], parts[1], truth);
  }
}

void Guards::assume_value(const Node& field, const Node& values, bool among) {
  if (field.op != Op::select || !is_key(field.type.kind())) return;
  const Type& object = field.children[0].type;
  if (object.kind() != Kind::object || object.variants().empty()) return;
  if (auto listed = constants_in(values)) known_.push_back({&field, std::move(listed), among});
}

// The variables of a chain of macros all have one slot.
void Guards::assume_of_items(const Node& range) {
  if (range.op != Op::macro || range.type.kind() != Kind::list) return;
  if (range.name == "filter") assume(range.children[2], true);
  if (range.name == "filter" || range.name == "sortBy") assume_of_items(range.children[0]);
}

bool Guards::cover(const Node& select) const {
  for (const Known& known : known_) {
    // has(a.?b.c) vouches for a.b too.
    for (const Node* test = known.field; test->op == Op::has || test->op == Op::select;
         test = test->children.data()) {
      if (test->name == select.name && same_expression(test->children[0], select.children[0])) {
        return true;
      }
    }
  }
  return false;
}

bool Guards::allow(const Variant& variant, const Node& object) const {
  return std::all_of(known_.begin(), known_.end(), [&](const Known& known) {
    const json::Value* tag = variant.tags.find(known.field->name);
    if (!known.values || tag == nullptr || !same_expression(known.field->children[0], object)) {
      return true;
    }
    const json::Array& values = *known.values;
    return std::any_of(tag->array().begin(), tag->array().end(), [&](const json::Value& value) {
      return (std::find(values.begin(), values.end(), value) != values.end()) == known.among;
    });
  });
}

std::optional<Field> Guards::narrow(const Node& select) const {
  const Node& object = select.children[0];
  if (object.type.kind() != Kind::object) return std::nullopt;
  std::optional<Field> joined;
  bool in_all = true;
  for (const Variant& variant : object.type.variants()) {
    if (!allow(variant, object)) continue;
    const Field* field = variant.type.field(select.name);
    in_all = in_all && field != nullptr && field->required;
    if (field == nullptr) continue;
    const bool first = !joined;
    if (first) joined = *field;
    // Only a type that is the very same is kept, since a deep comparison could be exponential.
    if (!first && !field->type.is_same(joined->type)) joined->type = Type::opaque();
    joined->nullable = joined->nullable || field->nullable;
  }
  if (joined) joined->required = in_all;
  return joined;
}

}  // namespace wg::cel
