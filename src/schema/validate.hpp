#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "schema/schema.hpp"

// What the parts that walk a value with its shape have in common.
namespace wg::schema {

using Shapes = std::vector<const Shape*>;

// Thrown when a value needs more work or room than its limits allow.
struct OutOfSteps {};
inline constexpr std::string_view kTooLarge =
    "is too large or too deeply nested to check against its schema";

// A path, kept on the stack and spelled out only for a violation. Null is the root.
struct Step {
  const Step* parent;
  const std::string* name;  // null for an item
  std::size_t index = 0;
};
std::string spell(const Step* step);

// Each of these adds its work to `steps`, and throws OutOfSteps past the limit.
void spend_steps(std::size_t& steps, std::size_t more);
[[nodiscard]] bool passes(const Shape& shape, const json::Value& value, Mode mode,
                          std::size_t& steps);
std::vector<Violation> violations_of(const Shape& shape, const json::Value& value, Mode mode,
                                     std::size_t& steps);
// Validates `value`, and if it passes drops its undeclared members and its nulls for "absent".
std::vector<Violation> prune_value(const Shape& shape, json::Value& value, std::size_t& steps);

// Null when the item, or the member's value, may be anything.
inline const Shape* item_shape(const Shape& shape, std::size_t index) {
  return index < shape.prefix_items.size() ? shape.prefix_items[index] : shape.items;
}
// `next` is where to look first: members and properties come in one order.
const Property* find_property(const Shape& shape, const std::string& name, std::size_t& next);

}  // namespace wg::schema
