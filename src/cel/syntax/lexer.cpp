#include "cel/syntax/lexer.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace wg::cel {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char folded(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
bool is_hex_digit(char c) { return is_digit(c) || (folded(c) >= 'a' && folded(c) <= 'f'); }
bool starts_name(char c) { return c == '_' || (folded(c) >= 'a' && folded(c) <= 'z'); }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }
bool continues_character(char c) { return (c & 0xc0) == 0x80; }

std::string_view advice_on_symbol(std::string_view text) {
  if (text == "=") return "; compare with ==";
  if (text == "&") return "; write && for \"and\"";
  if (text == "|") return "; write || for \"or\"";
  if (text == "#") return "; a comment starts with //";
  if (text == "“" || text == "”" || text == "‘" || text == "’") return "; use straight quotes";
  if (text == "\u00a0") return ", a no-break space";
  return "";
}

}  // namespace

void fail_syntax(Span span, std::string message) {
  throw SyntaxError{diagnostic(span, std::move(message))};
}

bool is_identifier(std::string_view text) {
  return !text.empty() && starts_name(text[0]) &&
         std::all_of(text.begin(), text.end(), continues_name);
}

bool is_reserved(std::string_view word) {
  constexpr std::array<std::string_view, 21> kWords{
      "as",       "break",   "const",  "continue", "else", "false", "for",
      "function", "if",      "import", "in",       "let",  "loop",  "namespace",
      "null",     "package", "return", "true",     "var",  "void",  "while"};
  return std::binary_search(kWords.begin(), kWords.end(), word);
}

std::string field_spelling(std::string_view name) {
  return is_identifier(name) ? std::string(name) : fmt::format("`{}`", name);
}

void Lexer::skip_while(bool (*wanted)(char)) {
  while (at_ < source_.size() && wanted(source_[at_])) ++at_;
}

void Lexer::skip_blanks() {
  for (;;) {
    skip_while([](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f'; });
    if (peek() != '/' || peek(1) != '/') return;
    skip_while([](char c) { return c != '\n'; });
  }
}

Token Lexer::next() {
  skip_blanks();
  Token token;
  const std::size_t begin = at_;
  token.lexeme = scan(token.content);
  token.span = {begin, at_};
  token.text = source_.substr(begin, at_ - begin);
  return token;
}

Lexeme Lexer::scan(std::string& content) {
  if (at_ == source_.size()) return Lexeme::end;
  if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return scan_number();
  if (Lexeme lexeme{}; scan_quoted(lexeme, content)) return lexeme;
  if (starts_name(peek())) {
    skip_while(continues_name);
    return Lexeme::name;
  }
  if (peek() != '`') return scan_symbol();
  const std::size_t close = source_.find_first_of("`\n", at_ + 1);
  if (close == std::string_view::npos || source_[close] != '`') {
    fail_syntax({at_, at_ + 1}, "this ` is never closed");
  }
  content = source_.substr(at_ + 1, close - at_ - 1);
  at_ = close + 1;
  return Lexeme::quoted_name;
}

Lexeme Lexer::scan_number() {
  const std::size_t begin = at_;
  Lexeme lexeme = Lexeme::integer;
  if (peek() == '0' && peek(1) == 'x' && is_hex_digit(peek(2))) {
    at_ += 2;
    skip_while(is_hex_digit);
  } else {
    skip_while(is_digit);
    if (peek() == '.' && is_digit(peek(1))) {
      lexeme = Lexeme::floating;
      ++at_;
      skip_while(is_digit);
    }
    const std::size_t first_digit = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if (folded(peek()) == 'e' && is_digit(peek(first_digit))) {
      lexeme = Lexeme::floating;
      at_ += first_digit;
      skip_while(is_digit);
    }
  }
  if (lexeme == Lexeme::integer && folded(peek()) == 'u') {
    lexeme = Lexeme::unsigned_integer;
    ++at_;
  }
  if (continues_name(peek())) {
    skip_while(continues_name);
    fail_syntax({begin, at_},
                fmt::format("{} is not a number; write numbers as 1500.25, and lengths of time as "
                            "duration(\"90m\")",
                            quote(source_.substr(begin, at_ - begin))));
  }
  return lexeme;
}

Lexeme Lexer::scan_symbol() {
  const std::size_t begin = at_;
  const std::string_view pair = source_.substr(at_, 2);
  if (pair == "&&" || pair == "||" || pair == "==" || pair == "!=" || pair == "<=" ||
      pair == ">=") {
    at_ += 2;
  } else if (std::string_view("()[]{}.,?:+-*/%!<>").find(source_[at_++]) ==
             std::string_view::npos) {
    skip_while(continues_character);
    const std::string_view text = source_.substr(begin, at_ - begin);
    fail_syntax({begin, at_}, fmt::format("unexpected {}{}", quote(text), advice_on_symbol(text)));
  }
  return Lexeme::symbol;
}

bool Lexer::scan_quoted(Lexeme& lexeme, std::string& content) {
  const bool bytes = folded(peek()) == 'b';
  const bool raw = folded(peek(bytes ? 1 : 0)) == 'r';
  const std::size_t prefix = std::size_t{bytes} + std::size_t{raw};
  const char mark = peek(prefix);
  if (mark != '"' && mark != '\'') return false;

  const bool triple = peek(prefix + 1) == mark && peek(prefix + 2) == mark;
  const std::string_view closer = source_.substr(at_ + prefix, triple ? 3 : 1);
  const Span opener{at_, at_ + prefix + closer.size()};
  for (at_ = opener.end; !source_.substr(at_).starts_with(closer);) {
    if (at_ == source_.size() || (!triple && (peek() == '\n' || peek() == '\r'))) {
      fail_syntax(opener, "this string is never closed");
    }
    if (peek() == '\\' && !raw) {
      scan_escape(bytes, content);
    } else {
      content += source_[at_++];
    }
  }
  at_ += closer.size();
  lexeme = bytes ? Lexeme::bytes : Lexeme::string;
  return true;
}

void Lexer::scan_escape(bool bytes, std::string& content) {
  constexpr std::string_view kLetters = "abfnrtv\\?\"'`";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?\"'`";
  const char letter = peek(1);
  if (const std::size_t found = kLetters.find(letter); found != std::string_view::npos) {
    content += kMeanings[found];
    at_ += 2;
    return;
  }

  const bool octal = letter >= '0' && letter <= '3';
  std::size_t count = octal ? 3 : 0;
  if (folded(letter) == 'x') count = 2;
  if (folded(letter) == 'u' && !bytes) count = letter == 'u' ? 4 : 8;
  const std::size_t first = std::min(at_ + (octal ? 1 : 2), source_.size());
  const std::string_view digits = source_.substr(first, count);
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, octal ? 8 : 16);
  if (error != std::errc() || end != digits.begin() + count ||
      !utf8proc_codepoint_valid(static_cast<std::int32_t>(code))) {
    fail_syntax(
        {at_, first},
        "this is not a valid escape; double the backslash, or write a raw string as r\"...\"");
  }
  at_ = first + count;
  if (bytes) {
    content += static_cast<char>(code);
    return;
  }
  std::array<unsigned char, 4> encoded{};
  content.append(
      encoded.begin(),
      encoded.begin() + utf8proc_encode_char(static_cast<std::int32_t>(code), encoded.data()));
}

}  // namespace wg::cel
