// Respells a value so that two spellings of it are equal. A write that is wrongly taken for a retry
// is denied, and a retry that is missed pays twice, so doubts go towards "the same".
#include <algorithm>
#include <map>

#include "json/canonical.hpp"
#include "schema/defaults.hpp"
#include "schema/types.hpp"
#include "schema/validate.hpp"

namespace wg::schema {
namespace {

class TypedForm {
 public:
  explicit TypedForm(Mode mode) : mode_(mode) {}

  // A null `shape` says nothing of the value.
  json::Value of(const Shape* shape, const json::Value& value) {
    static const Shape* const kAnything = new Shape();
    if (shape == nullptr) shape = kAnything;
    if (!shape->alternatives.empty()) return of_choice(*shape, value);
    if (value.is_string()) return of_text(*shape, value.string());
    if ((shape->types & type_of(value)) == 0) return value;
    if (value.is_object()) return of_object(*shape, value.object());
    return value.is_array() ? of_array(*shape, value.array()) : value;
  }

 private:
  bool fits(const Shape& shape, const json::Value& value) {
    try {
      return passes(shape, value, mode_, steps_);
    } catch (const OutOfSteps&) {
      return false;
    }
  }

  json::Value of_choice(const Shape& shape, const json::Value& value) {
    for (const Shape* form : shape.alternatives) {
      // Text is tried under every form, since it is still a number when it is out of bounds.
      if (!value.is_string() && !fits(*form, value)) continue;
      json::Value typed = of(form, value);
      if (!value.is_string() || typed != value) return typed;
    }
    return value;
  }

  static json::Value of_text(const Shape& shape, const std::string& text) {
    if ((shape.types & kString) == 0) return text;
    if (shape.number_text != NumberText::none) {
      const auto number = Decimal::parse(text);
      // Beside an integer, "007" is a code of its own.
      if (number && (shape.number_text == NumberText::decimal || number->to_string() == text)) {
        return *number;
      }
    }
    const Format* format = shape.format;
    const bool respelled = format != nullptr && format->respell != nullptr && format->accepts(text);
    return respelled ? format->respell(text) : text;
  }

  json::Value of_array(const Shape& shape, const json::Array& items) {
    json::Array typed;
    typed.reserve(items.size());
    for (const json::Value& item : items)
      typed.push_back(of(item_shape(shape, typed.size()), item));
    if (!shape.unique_items || !shape.prefix_items.empty()) return typed;
    // This is how a set is described, and a set is written in any order.
    std::multimap<std::string, json::Value> sorted;
    for (json::Value& item : typed) {
      std::string key = json::canonical(item);
      sorted.emplace(std::move(key), std::move(item));
    }
    typed.clear();
    for (auto& [key, item] : sorted) typed.push_back(std::move(item));
    return typed;
  }

  json::Value of_object(const Shape& shape, const json::Object& object) {
    std::vector<json::Member> members;
    members.reserve(object.size());
    std::size_t next = 0;
    for (const json::Member& member : object) {
      if (member.value.is_null()) continue;
      const Property* property = find_property(shape, member.name, next);
      if (property == nullptr) {
        members.push_back(
            {member.name, shape.closed ? member.value : of(shape.others, member.value)});
        continue;
      }
      json::Value typed = of(property->shape, member.value);
      if (!stands_for_absent(*property, typed)) members.push_back({member.name, std::move(typed)});
    }
    for (const Property& property : shape.properties) {
      const auto& fallback = property.shape->default_value;
      const json::Value* given = fallback ? object.find(property.name) : nullptr;
      if (!fallback || (given != nullptr && !given->is_null()) || fallback->is_null()) continue;
      // A default may hold null for a member whose default is the same again.
      added_ += property.shape->default_size;
      if (added_ > kMaxDefaultBytes || std::count(open_.begin(), open_.end(), property.shape) > 0) {
        continue;
      }
      open_.push_back(property.shape);
      members.push_back({property.name, of(property.shape, *fallback)});
      open_.pop_back();
    }
    if (shape.names != nullptr) respell_names(*shape.names, members);
    return json::Object(std::move(members));
  }

  // Generators leave a default of "empty" out of the schema.
  static bool stands_for_absent(const Property& property, const json::Value& value) {
    const auto& fallback = property.shape->default_value;
    if (property.required || (fallback && !fallback->is_null())) return false;
    return value.is_array() ? value.array().empty() : value.is_object() && value.object().empty();
  }

  // Unless two names would become one.
  void respell_names(const Shape& names, std::vector<json::Member>& members) {
    std::map<std::string, json::Member*> respelled;
    for (json::Member& member : members) {
      const json::Value name = of(&names, member.name);
      respelled[name.is_string() ? name.string() : json::canonical(name)] = &member;
    }
    if (respelled.size() < members.size()) return;
    for (const auto& [name, member] : respelled) member->name = name;
  }

  Mode mode_;
  std::size_t steps_ = 0;
  std::size_t added_ = 0;
  Shapes open_;  // whose defaults are being filled in
};

}  // namespace

json::Value Schema::typed_form(const json::Value& value) const {
  return TypedForm(mode_).of(&root(), value);
}

}  // namespace wg::schema
