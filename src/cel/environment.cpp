#include "cel/environment.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cel/syntax/lexer.hpp"

namespace wg::cel {
namespace {

std::optional<Type> constant_type(const json::Value& value);

std::optional<Type> constant_list_type(const json::Array& items) {
  std::optional<Type> shared = Type(Kind::nothing);
  for (const json::Value& item : items) {
    const auto type = constant_type(item);
    if (!type || !(shared = common_type(*shared, *type))) return std::nullopt;
  }
  return Type::list(*shared);
}

std::optional<Type> constant_object_type(const json::Object& members) {
  std::optional<Type> shared = Type(Kind::nothing);
  std::vector<Field> fields;
  for (const json::Member& member : members) {
    const auto type = constant_type(member.value);
    if (!type) return std::nullopt;
    if (shared) shared = common_type(*shared, *type);
    fields.push_back({member.name, *type});
  }
  return shared ? Type::map(*shared) : Type::object(std::move(fields));
}

std::optional<Type> constant_type(const json::Value& value) {
  if (value.is_bool()) return Type::boolean();
  if (value.is_number()) return value.number().to_int() ? Type::integer() : Type::decimal();
  if (value.is_string()) return Type::string();
  if (value.is_array()) return constant_list_type(value.array());
  if (value.is_object()) return constant_object_type(value.object());
  return std::nullopt;
}

}  // namespace

std::optional<std::string> Constants::define(std::string_view name, json::Value value) {
  if (!is_identifier(name)) {
    return fmt::format("{} cannot name a constant: use letters, digits and _, and no reserved word",
                       quote(name));
  }
  if (is_reserved(name) || name == "math") return fmt::format("{} is a reserved word", quote(name));
  if (entries_.contains(name)) return fmt::format("the constant {} is defined twice", quote(name));
  auto type = constant_type(value);
  if (!type) {
    return fmt::format("the constant {} holds a null, or a list that mixes types", quote(name));
  }
  entries_.emplace(name, std::make_shared<Entry>(Entry{std::move(*type), std::move(value)}));
  return std::nullopt;
}

std::shared_ptr<const Constants::Entry> Constants::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second;
}

std::vector<std::string_view> Constants::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& entry : entries_) names.emplace_back(entry.first);
  return names;
}

}  // namespace wg::cel
