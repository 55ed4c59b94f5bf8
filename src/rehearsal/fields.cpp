#include "rehearsal/fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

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

// Goes into maps only with `keys`, which are the entries to prefer.
void collect(const cel::Path& path, const schema::Shape* shape, const json::Value* value,
             const std::set<std::string>* keys, std::vector<Field>& fields) {
  const bool is_item = value != nullptr && value->is_array();
  while (shape != nullptr && value != nullptr && value->is_array() && !value->array().empty()) {
    shape = shape->prefix_items.empty() ? shape->items : shape->prefix_items[0];
    value = &value->array().front();
  }
  if (shape == nullptr || (value != nullptr && value->is_array())) return;
  fields.push_back({.path = path, .shape = shape, .is_item = is_item});
  if (value == nullptr || !value->is_object()) return;
  for (const schema::Property& property : shape->properties) {
    cel::Path deeper = path;
    deeper.push_back(property.name);
    collect(deeper, property.shape, value->find(property.name), keys, fields);
  }
  if (keys == nullptr || shape->others == nullptr || value->object().empty()) return;
  std::vector<std::string> entries;
  std::copy_if(keys->begin(), keys->end(), std::back_inserter(entries),
               [&](const std::string& key) { return value->find(key) != nullptr; });
  if (entries.empty()) entries.push_back(value->object().begin()->name);
  for (const std::string& key : entries) {
    if (shape->property(key) != nullptr) continue;
    cel::Path deeper = path;
    deeper.push_back(key);
    const std::size_t entry = fields.size();
    collect(deeper, shape->others, value->find(key), keys, fields);
    if (entry < fields.size()) fields[entry].in_map = true;
  }
}

}  // namespace

std::string Field::name() const { return inert(fmt::format("{}", fmt::join(path, "."))); }

std::string Field::word() const {
  std::string word;
  bool after_small = false;
  for (const char c : path[path.size() - (in_map ? 2 : 1)]) {
    const bool capital = c >= 'A' && c <= 'Z';
    if (capital && after_small) word += '_';
    word += capital ? static_cast<char>(c | 0x20) : c == '-' ? '_' : c;
    after_small = c >= 'a' && c <= 'z';
  }
  return word;
}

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

void Field::erase(json::Value& root) const {
  json::Value* holder = &root;
  for (std::size_t i = 1; i + 1 < path.size() && holder != nullptr && holder->is_object(); ++i) {
    holder = first_item(holder->object().find(path[i]));
  }
  if (holder != nullptr && holder->is_object()) holder->object().erase(path.back());
}

json::Array* Field::list_in(json::Value& root) const {
  json::Value* value = &root;
  for (std::size_t i = 1; i < path.size() && value != nullptr && value->is_object(); ++i) {
    value = value->object().find(path[i]);
  }
  return value != nullptr && value->is_array() ? &value->array() : nullptr;
}

std::vector<Field> arguments_of(const policy::Program& program, const json::Value& args) {
  std::vector<Field> fields;
  collect({"args"}, &program.args.root(), &args, nullptr, fields);
  return fields;
}

std::vector<Field> facts_of(const policy::Program& program, const json::Value& facts,
                            const json::Value& args) {
  std::set<std::string> keys;
  for (const Field& argument : arguments_of(program, args)) {
    const json::Value* value = argument.in(args);
    if (value != nullptr && value->is_string()) keys.insert(value->string());
    if (value != nullptr && value->is_number()) keys.insert(value->number().to_string());
  }
  std::vector<Field> fields;
  collect({"facts"}, &program.facts.root(), &facts, &keys, fields);
  return fields;
}

bool names_resource(const policy::Program& program, const Field& field) {
  const policy::ResourceTemplate& resource = program.resource;
  return std::any_of(resource.parts.begin(), resource.parts.end(), [&](const auto& part) {
    return part.shape != nullptr && resource.path_of(part) == field.path;
  });
}

json::Array other_values(const Field& field, const json::Value& value, std::int64_t distance) {
  if (field.shape->values) {
    json::Array values = *field.shape->values;
    std::erase(values, value);
    if (!values.empty())
      std::rotate(values.begin(), values.begin() + (distance - 1) % std::ssize(values),
                  values.end());
    return values;
  }
  if (value.is_bool()) return {!value.boolean()};
  if (value.is_number()) {
    return {value.number().plus(Decimal(distance)).value_or(Decimal()),
            value.number().minus(Decimal(distance)).value_or(Decimal())};
  }
  if (!value.is_string()) return {};
  const std::string& text = value.string();
  json::Array values{text + std::to_string(distance), std::string(distance, 'a') + text};
  // Of the same length, with its last digits and letters moved on like an odometer's.
  std::string next = text;
  for (auto place = next.rbegin(); place != next.rend() && distance > 0; ++place) {
    for (const auto& [first, count] :
         {std::pair('0', 10), std::pair('a', 26), std::pair('A', 26)}) {
      if (*place < first || *place >= first + count) continue;
      distance += *place - first;
      *place = static_cast<char>(first + distance % count);
      distance /= count;
      break;
    }
  }
  values.emplace_back(std::move(next));
  if (!text.empty() && (text.back() & 0x80) == 0) {
    for (const char last : {'1', '2', 'a', 'b', 'A', 'B'})
      values.emplace_back(text.substr(0, text.size() - 1) + last);
  }
  return values;
}

}  // namespace wg::rehearsal
