#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

namespace wg::schema {

class Pattern;

// Bits of Shape::types. A "number" has both number bits, and an "integer" only kInteger.
inline constexpr unsigned kNull = 1;
inline constexpr unsigned kBoolean = 2;
inline constexpr unsigned kInteger = 4;
inline constexpr unsigned kFraction = 8;
inline constexpr unsigned kString = 16;
inline constexpr unsigned kArray = 32;
inline constexpr unsigned kObject = 64;
inline constexpr unsigned kNumber = kInteger | kFraction;
inline constexpr unsigned kAnyType = 127;

struct Bound {
  Decimal value;
  bool exclusive = false;
};

// What is asked of a number.
struct Range {
  std::optional<Bound> minimum;
  std::optional<Bound> maximum;
  std::vector<Decimal> multiple_of;
};

// Which strings are a second spelling of a number.
enum class NumberText { none, integer, decimal };

// How many characters, items or members.
struct Extent {
  std::size_t min = 0;
  std::optional<std::size_t> max;
};

struct Format {
  std::string_view name;     // such as "date-time"
  std::string_view example;  // a text that passes
  bool (*accepts)(std::string_view text);
  std::string (*respell)(std::string_view text) = nullptr;  // see schema/spelling.hpp
  bool spells_number = false;
};

struct Shape;

struct Property {
  std::string name;
  const Shape* shape = nullptr;  // never null
  bool required = false;
};

// All that a schema says about one place in a value, with `$ref` followed, `allOf` merged and
// "this or null" folded into `types`. Shapes belong to their Schema. They are shared, and a
// recursive schema makes cycles through `properties`, `others`, `prefix_items` and `items`.
struct Shape : Range {
  unsigned types = kAnyType;          // 0 when nothing passes
  std::optional<json::Array> values;  // `enum` or `const`; holds null too when null passes

  // Any other `anyOf` or `oneOf`. Each alternative is complete in itself, and they alone decide.
  // The other fields then hold only what was declared beside them, and `types` is their union.
  std::vector<const Shape*> alternatives;
  bool exactly_one = false;

  Extent length;
  std::vector<std::shared_ptr<const Pattern>> patterns;  // see schema/pattern.hpp
  const Format* format = nullptr;
  NumberText number_text = NumberText::none;
  std::vector<Range> text_ranges;  // if there are any, a string that is a number must fit one
  bool only_number_text = false;   // and no other string passes

  Extent item_count;
  std::vector<const Shape*> prefix_items;
  const Shape* items = nullptr;  // those after the prefix; null when they may be anything
  bool unique_items = false;

  Extent member_count;
  std::vector<Property> properties;   // in the order of json::name_before
  std::vector<std::string> required;  // as written; a map may require names beyond `properties`
  bool closed = false;                // undeclared members are refused, or dropped by pruning
  const Shape* others = nullptr;      // unless closed, a map's values; null when anything
  const Shape* names = nullptr;       // `propertyNames`

  json::Object annotations;  // title, description, default, examples, deprecated and the like
  std::vector<std::string> default_path;  // where `default` was written
  // What is filled in for an absent member of this shape, with the defaults inside it.
  std::optional<json::Value> default_value;
  std::size_t default_size = 0;  // in bytes of JSON

  [[nodiscard]] bool nullable() const { return (types & kNull) != 0; }
  // Whether all that passes, null aside, is of `type`. An integer `is(kNumber)` too.
  [[nodiscard]] bool is(unsigned type) const {
    return (types & type) != 0 && (types & ~(type | kNull)) == 0;
  }
  [[nodiscard]] const Property* property(std::string_view name) const {
    for (const Property& known : properties) {
      if (known.name == name) return &known;
    }
    return nullptr;
  }
};

}  // namespace wg::schema
