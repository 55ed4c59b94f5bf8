#include "schema/pointer.hpp"

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "schema/schema.hpp"

namespace wg::schema {

std::optional<std::vector<std::string>> parse_fragment(std::string_view reference) {
  if (reference != "#" && !reference.starts_with("#/")) return std::nullopt;
  std::string pointer;
  for (std::size_t i = 1; i < reference.size(); ++i) {
    if (reference[i] != '%') {
      pointer += reference[i];
      continue;
    }
    std::string digits(reference.substr(i + 1, 2));
    for (char& digit : digits) digit |= 0x20;
    const auto byte = from_hex(digits);
    if (!byte || byte->size() != 1) return std::nullopt;
    pointer += *byte;
    i += 2;
  }
  std::vector<std::string> path;
  for (std::size_t i = 0; i < pointer.size(); ++i) {
    if (pointer[i] == '/') {
      path.emplace_back();
    } else if (pointer[i] == '~' && (pointer[i + 1] == '0' || pointer[i + 1] == '1')) {
      path.back() += pointer[++i] == '0' ? '~' : '/';
    } else {
      path.back() += pointer[i];
    }
  }
  return path;
}

std::string Problem::pointer() const {
  std::string text = "#";
  for (const std::string& step : path) {
    text += '/';
    for (const char letter : step) {
      text += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
    }
  }
  return inert(text);
}

}  // namespace wg::schema
