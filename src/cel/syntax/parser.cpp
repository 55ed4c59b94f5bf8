#include "cel/syntax/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "cel/syntax/lexer.hpp"

namespace wg::cel {
namespace {

struct BinaryOperator {
  Op op;
  int precedence;
};

constexpr std::array<BinaryOperator, 14> kBinaryOperators{{
    {Op::logical_or, 1},
    {Op::logical_and, 2},
    {Op::equal, 3},
    {Op::not_equal, 3},
    {Op::less, 3},
    {Op::less_equal, 3},
    {Op::greater, 3},
    {Op::greater_equal, 3},
    {Op::in, 3},
    {Op::add, 4},
    {Op::subtract, 4},
    {Op::multiply, 5},
    {Op::divide, 5},
    {Op::remainder, 5},
}};

[[noreturn]] void fail_nesting(Span span) {
  fail_syntax(span, fmt::format("the expression is more than {} levels deep", kMaxNesting));
}

// `child` becomes the last child of `parent`, whose span grows over it.
void adopt(Node& parent, Node&& child) {
  parent.height = std::max(parent.height, child.height + 1);
  parent.span = {std::min(parent.span.begin, child.span.begin),
                 std::max(parent.span.end, child.span.end)};
  if (parent.height > kMaxNesting) fail_nesting(parent.name_span);
  if (parent.children.empty()) parent.children.reserve(2);
  parent.children.push_back(std::move(child));
}

// Chains of && and of || are flat, so that a long one is not deep.
void adopt_operand(Node& parent, Node&& child) {
  if (child.op != parent.op || (child.op != Op::logical_and && child.op != Op::logical_or)) {
    return adopt(parent, std::move(child));
  }
  for (Node& operand : child.children) adopt(parent, std::move(operand));
  parent.span.end = child.span.end;
}

// Puts a new node in the place of `node`, which becomes its first child.
void wrap(Node& node, Op op, Span at) {
  Node first = std::exchange(node, Node{});
  node.op = op;
  node.span = node.name_span = at;
  adopt(node, std::move(first));
}

void make_last_optional(Node& literal, Span mark) {
  wrap(literal.children.back(), Op::maybe, mark);
  literal.height = std::max(literal.height, literal.children.back().height + 1);
  if (literal.height > kMaxNesting) fail_nesting(mark);
}

// Each method fills in a new node in place, which keeps the frames of the recursion small.
class Parser {
 public:
  explicit Parser(std::string_view source) : lexer_(source), token_(lexer_.next()) {}

  void whole(Node& node) {
    if (token_.lexeme == Lexeme::end) fail_syntax({}, "the expression is empty");
    expression(node);
    if (token_.lexeme != Lexeme::end) unexpected("an operator");
  }

 private:
  void advance() {
    last_ = token_.span;
    token_ = lexer_.next();
  }

  bool take(std::string_view symbol) {
    if (token_.text != symbol) return false;
    advance();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected(quote(symbol));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (token_.lexeme == Lexeme::end) {
      fail_syntax(last_, fmt::format("expected {} after this, but the expression ends", wanted));
    }
    std::string_view advice;
    if (token_.text == "and" || token_.text == "AND") advice = "; write &&";
    if (token_.text == "or" || token_.text == "OR") advice = "; write ||";
    if (token_.text == "not") advice = "; write !(x in y)";
    fail_syntax(token_.span,
                fmt::format("expected {}, found {}{}", wanted, quote(token_.text), advice));
  }

  void descend() {
    if (++depth_ > kMaxNesting) fail_nesting(token_.span);
  }

  void child_expression(Node& parent) {
    Node child;
    expression(child);
    adopt(parent, std::move(child));
  }

  void expression(Node& node) {
    descend();
    binary(node, 1);
    if (take("?")) {
      wrap(node, Op::conditional, last_);
      child_expression(node);
      expect(":");
      child_expression(node);
    }
    --depth_;
  }

  void binary(Node& node, int precedence) {
    unary(node);
    for (;;) {
      const auto* found =
          std::find_if(kBinaryOperators.begin(), kBinaryOperators.end(),
                       [this](BinaryOperator known) { return symbol(known.op) == token_.text; });
      if (found == kBinaryOperators.end() || found->precedence < precedence) return;
      advance();
      if (node.op != found->op || found->precedence > 2) wrap(node, found->op, last_);
      Node right;
      binary(right, found->precedence + 1);
      adopt_operand(node, std::move(right));
    }
  }

  void unary(Node& node) {
    const Op op = token_.text == "!" ? Op::logical_not : Op::negate;
    if (!take(symbol(op))) return member(node);
    const Span sign = last_;
    // The sign is part of the literal, since the least int has no positive twin.
    if (op == Op::negate && token_.lexeme == Lexeme::integer) {
      whole_number(node, true);
      node.span = {sign.begin, last_.end};
      return;
    }
    descend();
    unary(node);
    --depth_;
    wrap(node, op, sign);
  }

  void member(Node& node) {
    primary(node);
    for (;; node.span.end = last_.end) {
      if (take("[")) {
        wrap(node, Op::index, last_);
        node.optional = take("?");
        child_expression(node);
        expect("]");
      } else if (take(".")) {
        field(node);
      } else {
        return;
      }
    }
  }

  void field(Node& node) {
    const bool optional = take("?");
    const bool quoted = token_.lexeme == Lexeme::quoted_name;
    if (!quoted && token_.lexeme != Lexeme::name) unexpected("a field name");
    wrap(node, Op::select, token_.span);
    node.optional = optional;
    node.name = quoted ? token_.content : std::string(token_.text);
    advance();
    if (quoted || optional || !take("(")) return;
    node.op = Op::call;
    node.method = true;
    sequence(node, ")");
  }

  void sequence(Node& node, std::string_view closer) {
    while (!take(closer)) {
      const bool optional = node.op != Op::call && take("?");
      const Span mark = last_;
      child_expression(node);
      if (node.op == Op::map) {
        expect(":");
        child_expression(node);
      }
      if (optional) make_last_optional(node, mark);
      if (token_.text != closer && !take(",")) unexpected("\",\" or " + quote(closer));
    }
  }

  void primary(Node& node) {
    const std::size_t begin = token_.span.begin;
    node.span = node.name_span = token_.span;
    if (take("(")) {
      expression(node);
      expect(")");
    } else if (take("[")) {
      node.op = Op::list;
      sequence(node, "]");
    } else if (take("{")) {
      node.op = Op::map;
      sequence(node, "}");
    } else if (!literal(node)) {
      name(node);
    }
    node.span = {begin, last_.end};
  }

  void name(Node& node) {
    if (take(".")) node.name = ".";
    if (token_.lexeme != Lexeme::name) unexpected("a value");
    if (is_reserved(token_.text)) {
      fail_syntax(token_.span, fmt::format("{} is a reserved word", quote(token_.text)));
    }
    node.name += token_.text;
    node.name_span.end = token_.span.end;
    advance();
    node.op = take("(") ? Op::call : Op::variable;
    if (node.op == Op::call) sequence(node, ")");
  }

  bool literal(Node& node) {
    const Lexeme lexeme = token_.lexeme;
    if (lexeme == Lexeme::integer || lexeme == Lexeme::unsigned_integer) {
      whole_number(node, false);
      return true;
    }
    if (lexeme == Lexeme::string || lexeme == Lexeme::bytes) {
      node.type = Type(lexeme == Lexeme::string ? Kind::string : Kind::bytes);
      node.name = std::move(token_.content);
    } else {
      if (lexeme == Lexeme::floating) {
        node.value = Value(floating_number());
      } else if (token_.text == "true" || token_.text == "false") {
        node.value = Value(token_.text == "true");
      } else if (token_.text != "null") {
        return false;
      }
      node.type = Type(node.value.kind);
      node.name = token_.text;
    }
    advance();
    return true;
  }

  [[nodiscard]] double floating_number() const {
    double value = 0;
    if (std::from_chars(token_.text.begin(), token_.text.end(), value).ec == std::errc()) {
      return value;
    }
    const auto exact = Decimal::parse(token_.text);
    if (!exact || *exact > Decimal(1)) fail_syntax(token_.span, "this number is out of range");
    return 0;  // too small for a double; a decimal reads the digits
  }

  void whole_number(Node& node, bool negative) {
    const bool natural = token_.lexeme == Lexeme::unsigned_integer;
    const bool hex = token_.text.starts_with("0x");
    const std::string_view digits = token_.text.substr(hex ? 2 : 0);
    constexpr std::uint64_t kLargestInt = std::numeric_limits<std::int64_t>::max();
    std::uint64_t size = 0;
    if (std::from_chars(digits.begin(), digits.end(), size, hex ? 16 : 10).ec != std::errc() ||
        (negative && size > kLargestInt + 1)) {
      const bool fits_decimal = !hex && !natural && digits.size() <= Decimal::kMaxDigits;
      fail_syntax(token_.span, fmt::format("this number does not fit in 64 bits{}",
                                           fits_decimal ? "; end it in .0 for a decimal" : ""));
    }
    node.value = natural ? Value(size) : Value(static_cast<std::int64_t>(negative ? -size : size));
    node.type = Type(node.value.kind);
    if (!natural && !negative) node.value = wide_result(Decimal::from_unsigned(size));
    node.name = (negative ? "-" : "") + std::to_string(size) + (natural ? "u" : "");
    advance();
  }

  Lexer lexer_;
  Token token_;
  Span last_;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source) {
  if (source.size() > kMaxSourceBytes) {
    fail_syntax({}, fmt::format("the expression is longer than {} bytes", kMaxSourceBytes));
  }
  if (!is_utf8(source)) fail_syntax({}, "the expression is not valid UTF-8");
  Node root;
  Parser(source).whole(root);
  return root;
}

}  // namespace wg::cel
