#include "rehearsal/fields.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"

namespace wg::rehearsal {
namespace {

template <typename Value>
Value* first_item(Value* value) {
  while (value != nullptr && value->is_array()) {
    value = value->array().empty() ? nullptr : &value->array().front();
  }
  return value;
}

void collect(const cel::Path& path, const schema::Shape* shape, const json::Value* value,
             std::vector<Field>& fields) {
  while (shape != nullptr && value != nullptr && value->is_array() && !value->array().empty()) {
    shape = shape->prefix_items.empty() ? shape->items : shape->prefix_items[0];
    value = &value->array().front();
  }
  if (shape == nullptr || (value != nullptr && value->is_array())) return;
  fields.push_back({path, shape});
  if (value == nullptr || !value->is_object()) return;
  for (const schema::Property& property : shape->properties) {
    cel::Path deeper = path;
    deeper.push_back(property.name);
    collect(deeper, property.shape, value->find(property.name), fields);
  }
}

}  // namespace

std::string Field::name() const { return inert(fmt::format("{}", fmt::join(path, "."))); }

const json::Value* Field::in(const json::Value& root) const {
  const json::Value* value = &root;
  for (std::size_t i = 1; i < path.size() && value != nullptr; ++i) {
    value = first_item(value->find(path[i]));
  }
  return value;
}

void Field::set(json::Value& root, json::Value value) const {
  json::Value* place = &root;
  for (std::size_t i = 1; i < path.size(); ++i) {
    json::Value* member = first_item(place->object().find(path[i]));
    place = member != nullptr ? member : &place->object().set(path[i], json::Object());
  }
  *place = std::move(value);
}

json::Array* Field::list_in(json::Value& root) const {
  json::Value* value = &root;
  for (std::size_t i = 1; i < path.size() && value != nullptr && value->is_object(); ++i) {
    value = value->object().find(path[i]);
  }
  return value != nullptr && value->is_array() ? &value->array() : nullptr;
}

std::vector<Field> fields_of(const char* name, const schema::Shape& shape,
                             const json::Value& root) {
  std::vector<Field> fields;
  collect({name}, &shape, &root, fields);
  return fields;
}

}  // namespace wg::rehearsal
