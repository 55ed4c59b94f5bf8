#pragma once

#include <string>
#include <vector>

#include "text.hpp"

namespace writgate::serve {

// A user as a request or its card names them, with no roles.
inline User named_in(const Node& user) {
  const Node tenant = user["tenant"];
  return {text_of(user["id"]), {}, tenant.exists() ? std::optional(text_of(tenant)) : std::nullopt};
}

// The texts in an array, or the words of one text, as OAuth writes a scope.
inline std::vector<std::string> words_in(const Node& node) {
  std::vector<std::string> words;
  if (is_array(node)) {
    for (const Node& item : node) {
      if (is_text(item) && !item.text().empty()) words.push_back(text_of(item));
    }
    return words;
  }
  std::string_view rest = is_text(node) ? node.text() : "";
  for (std::size_t end = 0; end != rest.npos; rest.remove_prefix(end + 1)) {
    end = rest.find(' ');
    if (end != 0 && !rest.empty()) words.emplace_back(rest.substr(0, end));
  }
  return words;
}

}  // namespace writgate::serve
