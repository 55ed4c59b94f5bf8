// Names that every model provider takes: at most 64 letters, digits, "_" and "-".
#include <set>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "crypto/hash.hpp"
#include "schema/convert.hpp"
#include "schema/variants.hpp"

namespace wg::schema {
namespace {

constexpr std::size_t kMaxPortableName = 64;

bool starts_with_letter(std::string_view name) {
  return !name.empty() && (name[0] | 0x20) >= 'a' && (name[0] | 0x20) <= 'z';
}

std::string with_portable_letters(std::string_view name) {
  std::string out;
  for (const char letter : name) {
    const bool plain = (letter >= '0' && letter <= '9') || letter == '-' ||
                       ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    if ((letter & 0xc0) != 0x80) out += plain ? letter : '_';  // one for a whole character
  }
  return out;
}

std::string as_parameter(std::string_view name) {
  std::string out = with_portable_letters(name);
  if (!starts_with_letter(out) && !out.starts_with('_')) out.insert(0, "_");
  return out.substr(0, kMaxPortableName);
}

}  // namespace

std::string tool_name(std::string_view capability) {
  std::string name = with_portable_letters(capability);
  if (!starts_with_letter(name)) name.insert(0, "tool_");
  if (name == capability && name.size() <= kMaxPortableName) return name;
  const std::string suffix = "_" + to_hex(crypto::sha256(capability).view().substr(0, 3));
  return name.substr(0, kMaxPortableName - suffix.size()) + suffix;
}

std::map<std::string, std::string> parameter_names(const Shape& root) {
  std::map<std::string, std::string> parameters;
  std::set<std::string> taken;
  for (const Shape* form : forms_of(root)) {
    for (const Property& property : form->properties) {
      const std::string& name = parameters[property.name] = as_parameter(property.name);
      if (name == property.name) taken.insert(name);
    }
  }
  std::map<std::string, int> counts;
  for (auto& [own, name] : parameters) {
    const std::string stem = name;
    while (name != own && !taken.insert(name).second) {
      const std::string suffix = fmt::format("_{}", ++counts[stem] + 1);
      name = stem.substr(0, kMaxPortableName - suffix.size()) + suffix;
    }
  }
  return parameters;
}

}  // namespace wg::schema
