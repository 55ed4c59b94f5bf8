#include "policy/typing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "schema/variants.hpp"

namespace wg::policy {
namespace {

using cel::Type;
using schema::Shape;

// Unions of unions are flattened up to this size.
constexpr std::size_t kMostVariants = 256;

bool has_parts(const Type& type) {
  return type.kind() == cel::Kind::object || type.kind() == cel::Kind::list ||
         type.kind() == cel::Kind::map;
}

class Typer {
 public:
  explicit Typer(Defaults defaults) : defaults_(defaults) {}

  Type of(const Shape& shape) {
    // A shape met again inside itself stays opaque, which ends the recursion.
    const auto [known, fresh] = types_.try_emplace(&shape, Type::opaque());
    if (fresh) known->second = derive(shape);
    return known->second;
  }

 private:
  Type derive(const Shape& shape) {
    if (!shape.alternatives.empty()) {
      note_rivals(shape);
      return union_of(shape.alternatives);
    }
    if (shape.is(schema::kBoolean)) return Type::boolean();
    if (shape.is(schema::kInteger)) return Type::integer();
    if (shape.is(schema::kNumber)) return Type::decimal();
    if (shape.is(schema::kString)) {
      const std::string_view format = shape.format != nullptr ? shape.format->name : "";
      if (format == "date-time") return Type::timestamp();
      if (format == "date") return Type::date();
      return format == "duration" ? Type::duration() : Type::string();
    }
    if (shape.is(schema::kArray)) {
      std::vector<const Shape*> items = shape.prefix_items;
      const bool tuple =
          !items.empty() && shape.item_count.max <= items.size() && shape.item_count.max;
      if (!tuple) items.push_back(shape.items);
      return Type::list(common(items, true));
    }
    if (!shape.is(schema::kObject)) return Type::opaque();
    if (!shape.closed && shape.properties.empty()) return Type::map(common({shape.others}, true));
    std::vector<cel::Field> fields;
    fields.reserve(shape.properties.size());
    for (const schema::Property& property : shape.properties) {
      fields.push_back({property.name, of(*property.shape),
                        property.required || is_filled(shape, property),
                        property.shape->nullable()});
    }
    return Type::object(std::move(fields));
  }

  // The filler leaves a default out where it would make the value fit another form of a `oneOf`.
  [[nodiscard]] bool is_filled(const Shape& form, const schema::Property& property) const {
    if (defaults_ != Defaults::filled || !property.shape->default_value) return false;
    const auto [first, last] = rivals_.equal_range(&form);
    return std::none_of(first, last, [&](const auto& entry) {
      const schema::Property* same = entry.second->property(property.name);
      return same != nullptr && same->required;
    });
  }

  void note_rivals(const Shape& choice) {
    if (defaults_ != Defaults::filled) return;
    std::vector<const Shape*> rivals;
    const auto [first, last] = rivals_.equal_range(&choice);
    for (auto outer = first; outer != last; ++outer) rivals.push_back(outer->second);
    if (choice.exactly_one) {
      rivals.insert(rivals.end(), choice.alternatives.begin(), choice.alternatives.end());
    }
    for (const Shape* form : choice.alternatives) {
      if (!may_be_filled(*form)) continue;
      for (const Shape* rival : rivals) rivals_.emplace(form, rival);
    }
  }

  static bool may_be_filled(const Shape& form) {
    return !form.alternatives.empty() ||
           std::any_of(form.properties.begin(), form.properties.end(), [](const auto& property) {
             return property.shape->default_value.has_value();
           });
  }

  // Alternative objects remember what each is alone, and the values that tell them apart, so that
  // a test of a discriminator narrows them.
  Type union_of(const std::vector<const Shape*>& alternatives) {
    Type joined = common(alternatives, false);
    if (joined.kind() != cel::Kind::object) return joined;
    std::vector<cel::Variant> variants;
    for (const Shape* shape : alternatives) {
      if ((shape->types & ~schema::kNull) == 0) continue;
      const Type type = of(*shape);
      const std::vector<cel::Variant>& inner = type.variants();
      if (!inner.empty() && variants.size() + inner.size() <= kMostVariants) {
        variants.insert(variants.end(), inner.begin(), inner.end());
      } else {
        variants.push_back({type, schema::tags_of(*shape)});
      }
    }
    return Type::one_of(joined.fields(), std::move(variants));
  }

  // One type for all of `shapes`, where a null pointer allows anything. An element cannot be
  // guarded with has(), so one that may be null is opaque.
  Type common(const std::vector<const Shape*>& shapes, bool elements) {
    std::optional<Type> shared;
    for (const Shape* shape : shapes) {
      if (shape == nullptr || (elements && shape->nullable())) return Type::opaque();
      if ((shape->types & ~schema::kNull) == 0) continue;
      shared = shared ? either(*shared, of(*shape), true) : of(*shape);
    }
    return shared.value_or(Type::opaque());
  }

  // Alternative objects, such as a tagged union, have each other's fields as optional ones. Only
  // their own fields are joined, since shared definitions could make a deep walk exponential.
  static Type either(const Type& a, const Type& b, bool outermost) {
    if (!has_parts(a) && a == b) return b.is_date() ? b : a;
    const std::set<cel::Kind> kinds{a.kind(), b.kind()};
    if (kinds == std::set{cel::Kind::integer, cel::Kind::decimal}) return Type::decimal();
    if (kinds == std::set{cel::Kind::list})
      return Type::list(either(a.element(), b.element(), false));
    if (kinds != std::set{cel::Kind::object} || !outermost) return Type::opaque();
    std::vector<cel::Field> fields;
    for (cel::Field field : a.fields()) {
      const cel::Field* other = b.field(field.name);
      field.required = field.required && other != nullptr && other->required;
      if (other != nullptr) {
        field.type = either(field.type, other->type, false);
        field.nullable = field.nullable || other->nullable;
      }
      fields.push_back(std::move(field));
    }
    for (const cel::Field& field : b.fields()) {
      if (a.field(field.name) == nullptr) {
        fields.push_back({field.name, field.type, false, field.nullable});
      }
    }
    return Type::object(std::move(fields));
  }

  Defaults defaults_;
  std::map<const Shape*, Type> types_;
  std::multimap<const Shape*, const Shape*> rivals_;  // of each form that has defaults
};

}  // namespace

cel::Type type_of(const schema::Shape& shape, Defaults defaults) {
  return Typer(defaults).of(shape);
}

}  // namespace wg::policy
