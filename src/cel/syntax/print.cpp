#include <fmt/format.h>

#include "cel/syntax/lexer.hpp"
#include "cel/syntax/parser.hpp"
#include "json/canonical.hpp"

// Stored counters are known by this text: a change to it resets them.
namespace wg::cel {
namespace {

std::string print_literal(const Node& node) {
  std::string text;
  if (node.type.kind() == Kind::string) {
    json::append_quoted(text, node.name);
  } else if (node.type.kind() == Kind::bytes) {
    for (const char c : node.name) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    text = "b\"" + text + '"';
  } else if (node.type.kind() == Kind::floating) {
    const auto number = Decimal::parse(node.name);
    text = number ? number->to_string() : node.name;
    if (text.find_first_of(".eE") == std::string::npos) text += ".0";
  } else {
    text = node.name;
  }
  return text;
}

bool is_signed(const Node& node) {
  return node.op == Op::logical_not || node.op == Op::negate ||
         (node.type.kind() == Kind::integer && node.name.starts_with('-'));
}

std::string print_operand(const Node& node) {
  const bool loose = !symbol(node.op).empty() && !is_signed(node);
  return loose ? "(" + print(node) + ")" : print(node);
}

std::string print_receiver(const Node& node) {
  return is_signed(node) ? "(" + print(node) + ")" : print_operand(node);
}

std::string print_sequence(const Node& node, std::size_t first) {
  std::string text;
  for (std::size_t i = first; i < node.children.size(); ++i) {
    if (i > first) text += node.op == Op::map && i % 2 == 1 ? ": " : ", ";
    // In a map, the mark of an optional value goes before its key.
    const bool is_value = node.op == Op::map && i % 2 == 1;
    if (!is_value && node.children[node.op == Op::map ? i + 1 : i].op == Op::maybe) text += '?';
    text += print(node.children[i]);
  }
  return text;
}

}  // namespace

std::string print(const Node& node) {
  const std::vector<Node>& children = node.children;
  switch (node.op) {
    case Op::constant:
      return print_literal(node);
    case Op::variable:
      return node.name;
    case Op::select:
      return print_receiver(children[0]) + (node.optional ? ".?" : ".") + field_spelling(node.name);
    case Op::index:
      return print_receiver(children[0]) + (node.optional ? "[?" : "[") + print(children[1]) + "]";
    case Op::maybe:
      return print(children[0]);
    case Op::list:
      return "[" + print_sequence(node, 0) + "]";
    case Op::map:
      return "{" + print_sequence(node, 0) + "}";
    case Op::call:
      return (node.method ? print_receiver(children[0]) + "." : "") + node.name + "(" +
             print_sequence(node, node.method ? 1 : 0) + ")";
    case Op::logical_not:
    case Op::negate:
      return std::string(symbol(node.op)) + print_operand(children[0]);
    case Op::conditional:
      return print_operand(children[0]) + " ? " + print_operand(children[1]) + " : " +
             print_operand(children[2]);
    default:
      std::string text = print_operand(children[0]);
      for (std::size_t i = 1; i < children.size(); ++i) {
        text += fmt::format(" {} {}", symbol(node.op), print_operand(children[i]));
      }
      return text;
  }
}

}  // namespace wg::cel
