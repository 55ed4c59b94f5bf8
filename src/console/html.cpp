#include "html.hpp"

#include <stdexcept>

namespace writgate::console {

Html::Html(std::string_view text) {
  markup_.reserve(text.size());
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      markup_.append("&#").append(std::to_string(c)) += ';';
    } else {
      markup_ += c;
    }
  }
}

std::string shown(const Node& node) {
  const std::string_view json = node.inert();
  if (!json.starts_with('"')) return std::string(json);
  // UTF-8 for the scripts from Arabic on, and for emoji, starts with such a byte.
  const auto may_join = [](unsigned char first_byte) { return first_byte >= 0xd8; };
  std::string text;
  char last_start = 0;
  for (std::size_t i = 1; i + 1 < json.size(); ++i) {
    const std::string_view escape = json.substr(i, 6);
    if ((escape == "\\u200c" || escape == "\\u200d") && may_join(last_start) &&
        may_join(json[i + 6])) {
      text += escape.back() == 'c' ? "\u200c" : "\u200d";
      i += 5;
      continue;
    }
    const bool is_quoting = json[i] == '\\' && (json[i + 1] == '"' || json[i + 1] == '\\');
    text += json[is_quoting ? ++i : i];
    if ((json[i] & 0xc0) != 0x80) last_start = json[i];
  }
  return text;
}

Html::Html(Literal markup, std::initializer_list<Html> parts) {
  std::string_view rest = markup.markup_;
  for (const Html& part : parts) {
    const std::size_t slot = rest.find("{}");
    if (slot == std::string_view::npos) throw std::logic_error("a template has too few slots");
    markup_.append(rest.substr(0, slot)).append(part.markup_);
    rest.remove_prefix(slot + 2);
  }
  if (rest.find("{}") != std::string_view::npos) throw std::logic_error("a template lacks a part");
  markup_ += rest;
}

}  // namespace writgate::console
