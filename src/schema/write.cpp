// Writes shapes back as a schema that says outright all that Writgate assumes.
#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "json/canonical.hpp"
#include "schema/pattern.hpp"
#include "schema/schema.hpp"
#include "schema/types.hpp"

namespace wg::schema {
namespace {

constexpr int kMaxInlineDepth = 24;

bool is_second_spelling(const Shape* form) { return form->only_number_text; }

// No keyword bounds a number in a string, so a model is offered only the spelling that can be.
Shape as_numbers_only(Shape shape) {
  std::erase_if(shape.alternatives, is_second_spelling);
  shape.types = 0;
  for (const Shape* form : shape.alternatives) shape.types |= form->types;
  if (json::Value* text = shape.annotations.find("default"); text != nullptr && text->is_string()) {
    if (const auto number = Decimal::parse(text->string())) *text = *number;
  }
  if (shape.alternatives.size() != 1) return shape;
  Shape only = *shape.alternatives[0];
  for (const json::Member& note : shape.annotations) only.annotations.set(note.name, note.value);
  return only;
}

class Writer {
 public:
  Writer(const Shape& root, Mode mode) : root_(root), mode_(mode) {}

  json::Value run() {
    std::vector<const Shape*> pending{&root_};
    while (!pending.empty()) {
      const Shape* shape = pending.back();
      pending.pop_back();
      if (shape == nullptr || ++uses_[shape] > 1) continue;
      pending.insert(pending.end(), shape->alternatives.begin(), shape->alternatives.end());
      if (!shape->alternatives.empty()) continue;
      for (const Property& property : shape->properties) pending.push_back(property.shape);
      pending.insert(pending.end(), shape->prefix_items.begin(), shape->prefix_items.end());
      pending.insert(pending.end(), {shape->items, shape->others, shape->names});
    }
    json::Object schema = write(root_, 0);
    std::vector<json::Member> definitions;
    while (definitions.size() < defined_.size()) {
      const Shape* shape = defined_[definitions.size()];
      definitions.push_back({name_of(shape), write(*shape, 0)});
    }
    if (!definitions.empty()) schema.set("$defs", json::Object(std::move(definitions)));
    return schema;
  }

 private:
  std::string name_of(const Shape* shape) {
    const auto [entry, is_new] = numbers_.try_emplace(shape, numbers_.size() + 1);
    if (is_new) defined_.push_back(shape);
    return fmt::format("shape{}", entry->second);
  }

  // Models read a schema best in line, so only a shared shape with parts gets a definition.
  json::Value refer(const Shape& shape, int depth) {
    if (shape.types == 0) return false;
    if (&shape == &root_) return json::Object{{"$ref", "#"}};
    const bool has_parts = (shape.types & (kObject | kArray)) != 0 || !shape.alternatives.empty();
    if (has_parts && (uses_[&shape] > 1 || depth > kMaxInlineDepth)) {
      return json::Object{{"$ref", "#/$defs/" + name_of(&shape)}};
    }
    return write(shape, depth + 1);
  }

  json::Array refer_all(const std::vector<const Shape*>& shapes, int depth) {
    json::Array list;
    for (const Shape* shape : shapes) list.push_back(refer(*shape, depth));
    return list;
  }

  json::Object write(const Shape& shape, int depth) {
    json::Object out = shape.annotations;
    if (shape.types == 0) return {{"not", json::Object()}};
    if (std::any_of(shape.alternatives.begin(), shape.alternatives.end(), is_second_spelling)) {
      return write(as_numbers_only(shape), depth);
    }
    if (shape.types != kAnyType) {
      json::Array names;
      for (const TypeName& type : names_of(shape.types)) names.emplace_back(type.name);
      out.set("type", names.size() == 1 ? names[0] : json::Value(names));
    }
    if (!shape.alternatives.empty()) {
      if (names_of(shape.types).size() > 1) out.erase("type");
      out.set(shape.exactly_one ? "oneOf" : "anyOf", refer_all(shape.alternatives, depth));
      return out;
    }
    if (shape.values) out.set("enum", *shape.values);
    if ((shape.types & kNumber) != 0) write_number(shape, out);
    if ((shape.types & kString) != 0) write_string(shape, out);
    if ((shape.types & kArray) != 0) write_array(shape, out, depth);
    if ((shape.types & kObject) != 0) write_object(shape, out, depth);
    return out;
  }

  // A keyword can stand once in an object; more of it go under `allOf`.
  static void add(json::Object& out, const char* keyword, const json::Value& value) {
    if (out.find(keyword) == nullptr) {
      out.set(keyword, value);
      return;
    }
    json::Value* all = out.find("allOf");
    if (all == nullptr) all = &out.set("allOf", json::Array());
    all->array().emplace_back(json::Object{{keyword, value}});
  }

  static void write_extent(const Extent& extent, const std::string& noun, json::Object& out) {
    if (extent.min > 0) out.set("min" + noun, extent.min);
    if (extent.max) out.set("max" + noun, *extent.max);
  }

  static void write_number(const Range& shape, json::Object& out) {
    if (const auto& low = shape.minimum)
      out.set(low->exclusive ? "exclusiveMinimum" : "minimum", low->value);
    if (const auto& high = shape.maximum)
      out.set(high->exclusive ? "exclusiveMaximum" : "maximum", high->value);
    for (const Decimal& step : shape.multiple_of) add(out, "multipleOf", step);
  }

  static void write_string(const Shape& shape, json::Object& out) {
    write_extent(shape.length, "Length", out);
    if (shape.format != nullptr) out.set("format", shape.format->name);
    for (const auto& pattern : shape.patterns) add(out, "pattern", pattern->source());
    if (shape.text_ranges.empty()) return;
    json::Array ranges;
    for (const Range& range : shape.text_ranges) {
      write_number(range, ranges.emplace_back(json::Object()).object());
    }
    const json::Value* before = out.find("description");
    out.set(
        "description",
        fmt::format(
            "{}A number in a string must fit {}.", before != nullptr ? before->string() + " " : "",
            json::canonical(ranges.size() == 1 ? ranges[0] : json::Object{{"anyOf", ranges}})));
  }

  void write_array(const Shape& shape, json::Object& out, int depth) {
    write_extent(shape.item_count, "Items", out);
    if (shape.unique_items) out.set("uniqueItems", true);
    if (!shape.prefix_items.empty()) out.set("prefixItems", refer_all(shape.prefix_items, depth));
    if (shape.items != nullptr) {
      out.set("items", refer(*shape.items, depth));
    } else if (shape.is(kArray)) {
      out.set("items", json::Object());  // some model APIs refuse an array without it
    }
  }

  void write_object(const Shape& shape, json::Object& out, int depth) {
    write_extent(shape.member_count, "Properties", out);
    std::vector<json::Member> properties;
    properties.reserve(shape.properties.size());
    for (const Property& property : shape.properties)
      properties.push_back({property.name, refer(*property.shape, depth)});
    if (!properties.empty() || shape.closed)
      out.set("properties", json::Object(std::move(properties)));
    if (!shape.required.empty()) out.set("required", json::array_of(shape.required));
    if (shape.names != nullptr) out.set("propertyNames", refer(*shape.names, depth));
    if (shape.others != nullptr) {
      out.set("additionalProperties", refer(*shape.others, depth));
    } else if (shape.closed ? mode_ != Mode::pruning : shape.types != kAnyType) {
      out.set("additionalProperties", !shape.closed);
    }
  }

  const Shape& root_;
  Mode mode_;
  std::unordered_map<const Shape*, std::size_t> uses_;
  std::unordered_map<const Shape*, std::size_t> numbers_;
  std::vector<const Shape*> defined_;
};

}  // namespace

json::Value Schema::to_json() const { return Writer(root(), mode_).run(); }

}  // namespace wg::schema
