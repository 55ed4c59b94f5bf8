#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <writgate/writgate.hpp>

// JSON and text, over the library's documents.
namespace writgate::serve {

inline bool is_text(const Node& node) { return node.json().starts_with('"'); }
inline bool is_array(const Node& node) { return node.json().starts_with('['); }
inline bool is_object(const Node& node) { return node.json().starts_with('{'); }
inline std::string text_of(const Node& node) { return std::string(node.text()); }
std::optional<double> number_of(const Node& node);

// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(std::string_view text);
std::string json_list(const std::vector<std::string>& texts);
// The same, with whatever could act on a terminal escaped.
std::string inert_text(std::string_view text);

// Writes a JSON object, one member after another.
class Members {
 public:
  Members& text(std::string_view name, std::string_view text) {
    return json(name, json_text(text));
  }
  Members& json(std::string_view name, std::string_view json);
  // Those of `object`, less the names in `except`.
  Members& copy(const Node& object, std::initializer_list<std::string_view> except = {});
  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

// Empty for anything but one strict JSON value.
std::optional<Doc> parse_json(std::string_view text);
// The same for an upstream's JSON, in which broken Unicode becomes U+FFFD.
std::optional<Doc> parse_foreign_json(std::string_view text);

bool is_utf8(std::string_view text);
std::string as_utf8(std::string_view bytes);
// Without a byte order mark, or blank space at either end.
std::string_view trimmed(std::string_view text);
void replace_all(std::string& text, std::string_view from, std::string_view to);
// `; did you mean "x"?` if one of `known` is close to `word`, and otherwise "".
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known);

// Throws WRITGATE_INVALID if it cannot be read, or is larger than `limit`.
std::string read_file(const std::string& path, std::size_t limit);
// One line for the operator, on standard error.
void report(std::string_view line);

}  // namespace writgate::serve
