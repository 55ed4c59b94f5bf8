#pragma once

#include <algorithm>

#include "cel/tree.hpp"

// A variable, or a field of one at any depth, is read in place from the input's JSON.
namespace wg::cel {

inline bool is_input_field(const Node& node) {
  return node.op == Op::variable ||
         (node.op == Op::select && !node.optional && node.children[0].type.kind() == Kind::object &&
          is_input_field(node.children[0]));
}

// Gives a field the variable's slot, and the way from there.
inline void plan_route(Node& field) {
  const Node& parent = field.children[0];
  const std::vector<Field>& declared = parent.type.fields();
  const auto place = std::find_if(declared.begin(), declared.end(),
                                  [&](const Field& known) { return known.name == field.name; });
  field.slot = parent.slot;
  field.route = parent.route;
  field.route.push_back({field.name, static_cast<std::size_t>(place - declared.begin())});
}

// Null when the field is absent, or is null.
inline const json::Value* locate(const Node& field, const Context& context) {
  const auto* input = std::get_if<const json::Value*>(context.input(field.slot));
  const json::Value* value = input != nullptr ? *input : nullptr;
  for (const Node::Step& step : field.route) {
    if (value == nullptr || !value->is_object()) return nullptr;
    value = value->object().find(step.name, step.likely_place);
  }
  return value != nullptr && (field.route.empty() || !value->is_null()) ? value : nullptr;
}

}  // namespace wg::cel
