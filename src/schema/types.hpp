#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "schema/shape.hpp"

namespace wg::schema {

struct TypeName {
  std::string_view name;
  std::string_view phrase;
  unsigned bits;
};

inline constexpr std::array<TypeName, 7> kTypeNames{{
    {"object", "an object", kObject},
    {"array", "an array", kArray},
    {"string", "a string", kString},
    {"number", "a number", kNumber},
    {"integer", "an integer", kInteger},
    {"boolean", "true or false", kBoolean},
    {"null", "null", kNull},
}};

// The one bit that `value` has.
inline unsigned type_of(const json::Value& value) {
  if (value.is_number()) return value.number().is_integer() ? kInteger : kFraction;
  constexpr std::array<unsigned, 6> kBits{kNull, kBoolean, 0, kString, kArray, kObject};
  return kBits[static_cast<std::size_t>(value.kind())];
}

// The fewest names that cover `types`.
inline std::vector<TypeName> names_of(unsigned types) {
  std::vector<TypeName> names;
  for (const TypeName& type : kTypeNames) {
    if ((types & type.bits) != type.bits) continue;
    names.push_back(type);
    types &= ~type.bits;
  }
  return names;
}

// Such as "a string or null".
inline std::string describe_types(unsigned types) {
  std::string text;
  for (const TypeName& type : names_of(types)) {
    if (!text.empty()) text += " or ";
    text += type.phrase;
  }
  return text;
}

}  // namespace wg::schema
