#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <writgate/writgate.hpp>

namespace writgate::console {

// A string's content, or any other value as JSON. Control and invisible characters are spelled out,
// so that none can reorder or hide what a person reads. One joiner between letters of a script that
// needs it, or inside an emoji, stays as it is.
std::string shown(const Node& node);

// Markup that is safe to send. Only a literal in the program can add tags to it: anything else that
// becomes Html is escaped, for an element's content or for an attribute in quotes.
class Html {
 public:
  class Literal {
   public:
    consteval Literal(const char* markup) : markup_(markup) {}

   private:
    friend class Html;
    std::string_view markup_;
  };

  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  template <typename Number, typename = std::enable_if_t<std::is_integral_v<Number>>>
  Html(Number number) : markup_(std::to_string(number)) {}
  Html(const Node& node) : Html(shown(node)) {}

  // Puts the parts in place of each "{}", in order.
  Html(Literal markup, std::initializer_list<Html> parts);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

template <typename... Parts>
Html html(Html::Literal markup, const Parts&... parts) {
  return Html(markup, {Html(parts)...});
}

inline Html when(bool shown, const Html& content) { return shown ? content : Html(); }

}  // namespace writgate::console
