#include "analysis/shapes.hpp"

#include <algorithm>
#include <map>

#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "schema/pattern.hpp"

namespace wg::analysis {
namespace {

using schema::Shape;

// The shapes that can be reached, each once, in an order that their content decides.
struct Reachable {
  explicit Reachable(const Shape& root) {
    add(&root);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Shape& shape = *shapes[i];
      for (const Shape* inner : {shape.items, shape.others, shape.names}) add(inner);
      for (const Shape* inner : shape.prefix_items) add(inner);
      for (const Shape* inner : shape.alternatives) add(inner);
      for (const schema::Property& property : shape.properties) add(property.shape);
    }
  }

  void add(const Shape* shape) {
    if (shape != nullptr && numbers.emplace(shape, shapes.size()).second) shapes.push_back(shape);
  }

  [[nodiscard]] json::Array refer(const std::vector<const Shape*>& inner) const {
    json::Array named;
    for (const Shape* shape : inner) {
      named.push_back(shape != nullptr ? json::Value(numbers.at(shape)) : json::Value());
    }
    return named;
  }

  std::vector<const Shape*> shapes;
  std::map<const Shape*, std::size_t> numbers;
};

json::Value range_recipe(const schema::Range& range) {
  json::Array recipe;
  for (const auto& bound : {range.minimum, range.maximum}) {
    recipe.push_back(bound ? json::Array{bound->value, bound->exclusive} : json::Value());
  }
  recipe.insert(recipe.end(), range.multiple_of.begin(), range.multiple_of.end());
  return recipe;
}

json::Value bounds_recipe(const Shape& shape) {
  json::Array recipe{range_recipe(shape), shape.values ? *shape.values : json::Value(),
                     shape.exactly_one, shape.only_number_text, json::array_of(shape.required)};
  for (const schema::Extent& extent : {shape.length, shape.item_count, shape.member_count}) {
    recipe.emplace_back(json::Array{extent.min, extent.max ? *extent.max : json::Value()});
  }
  for (const auto& pattern : shape.patterns) recipe.emplace_back(pattern->source());
  for (const schema::Range& range : shape.text_ranges) recipe.push_back(range_recipe(range));
  return recipe;
}

}  // namespace

std::string digest_of(const Shape& root, Aspect aspect) {
  // Any bound may decide which alternative a value is.
  if (has_alternatives(root)) aspect = Aspect::all;
  const Reachable reachable(root);
  std::string text;
  for (const Shape* shape : reachable.shapes) {
    const schema::Format* format = shape->format;
    const bool named = format != nullptr && (aspect != Aspect::spelling || format->respell);
    json::Array recipe{named ? format->name : "",
                       static_cast<int>(shape->number_text),
                       shape->unique_items,
                       shape->default_value ? json::Array{*shape->default_value} : json::Array(),
                       reachable.refer({shape->items, shape->others, shape->names}),
                       reachable.refer(shape->prefix_items),
                       reachable.refer(shape->alternatives)};
    for (const schema::Property& property : shape->properties) {
      recipe.emplace_back(
          json::Array{property.name, property.required, reachable.numbers.at(property.shape)});
    }
    if (aspect != Aspect::spelling) recipe.emplace_back(json::Array{shape->types, shape->closed});
    if (aspect == Aspect::all) recipe.push_back(bounds_recipe(*shape));
    json::append_canonical(text, std::move(recipe));
  }
  return to_hex(crypto::sha256(text).view());
}

bool any_within(const Shape& shape, const std::function<bool(const Shape&)>& test) {
  const Reachable reachable(shape);
  return std::any_of(reachable.shapes.begin(), reachable.shapes.end(),
                     [&](const Shape* inner) { return test(*inner); });
}

bool has_defaults(const Shape& shape) {
  return any_within(shape, [](const Shape& inner) {
    return std::any_of(
        inner.properties.begin(), inner.properties.end(),
        [](const schema::Property& member) { return member.shape->default_value.has_value(); });
  });
}

bool has_alternatives(const Shape& shape) {
  return any_within(shape, [](const Shape& inner) { return !inner.alternatives.empty(); });
}

bool has_spellings(const Shape& shape) {
  return any_within(shape, [](const Shape& inner) {
    return inner.default_value || inner.unique_items ||
           inner.number_text != schema::NumberText::none ||
           (inner.format != nullptr && inner.format->respell != nullptr);
  });
}

int places_of(const Decimal& number) {
  int places = 0;
  for (Decimal rest = number; !rest.is_integer(); ++places) {
    rest = rest.times(Decimal(10)).value_or(Decimal());
  }
  return places;
}

std::optional<int> places_of(const Shape& shape) {
  if (shape.is(schema::kInteger)) return 0;
  if (shape.multiple_of.empty() || !shape.alternatives.empty()) return std::nullopt;
  return places_of(shape.multiple_of.front());
}

}  // namespace wg::analysis
