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

Html::Html(const Node& node) {
  const std::string_view json = node.inert();
  if (!json.starts_with('"')) {
    *this = Html(json);
    return;
  }
  std::string text;
  for (std::size_t i = 1; i + 1 < json.size(); ++i) {
    const bool is_quoting = json[i] == '\\' && (json[i + 1] == '"' || json[i + 1] == '\\');
    text += json[is_quoting ? ++i : i];
  }
  *this = Html(text);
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
