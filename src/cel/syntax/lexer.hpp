#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cel/tree.hpp"

namespace wg::cel {

enum class Lexeme : std::uint8_t {
  end,
  name,
  quoted_name,  // `content-type`
  symbol,
  integer,
  unsigned_integer,
  floating,
  string,
  bytes,
};

struct Token {
  Lexeme lexeme = Lexeme::end;
  Span span;
  std::string_view text;  // as written
  std::string content;    // of anything in quotes, with its escapes read
};

// Ends lexing and parsing, and never leaves `compile`.
struct SyntaxError {
  Diagnostic diagnostic;
};
[[noreturn]] void fail_syntax(Span span, std::string message);

[[nodiscard]] bool is_identifier(std::string_view text);
[[nodiscard]] bool is_reserved(std::string_view word);
// A field's name as it is written after a dot.
std::string field_spelling(std::string_view name);

class Lexer {
 public:
  // `source` must be valid UTF-8.
  explicit Lexer(std::string_view source) : source_(source) {}
  Token next();

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  void skip_while(bool (*wanted)(char));
  void skip_blanks();
  Lexeme scan(std::string& content);
  Lexeme scan_number();
  Lexeme scan_symbol();
  bool scan_quoted(Lexeme& lexeme, std::string& content);
  void scan_escape(bool bytes, std::string& content);

  std::string_view source_;
  std::size_t at_ = 0;
};

}  // namespace wg::cel
