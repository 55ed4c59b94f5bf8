#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cel/program.hpp"
#include "cel/type.hpp"
#include "cel/value.hpp"
#include "json/value.hpp"

namespace wg::cel {

// Bytes of the source, from `begin` up to `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

inline Diagnostic diagnostic(Span span, std::string message) {
  return {span.begin, span.end - span.begin, std::move(message)};
}

enum class Op : std::uint8_t {
  constant,  // a literal, a named constant, or anything made of them alone
  variable,  // `name`
  local,     // a macro's variable
  select,    // children[0].name
  has,       // has(children[0].name)
  index,
  list,
  map,  // keys and values in turn
  logical_not,
  logical_and,  // two or more children
  logical_or,   // two or more children
  conditional,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  negate,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  call,  // the function `name`; a receiver is the first child
  // The range, the variable that takes its items, then the rest. The `name` is all, exists,
  // exists_one, filter, map (also for transformList), sortBy, transformMap or transformMapEntry.
  // For bind, optMap and optFlatMap, the first child is the one value that the variable takes.
  macro,
  widen,  // an int made a decimal
  maybe,  // ?x in a list, or the value of ?key: x in a map
};

struct Function;
using Runner = Value (*)(const Node&, Context&);

struct Node {
  Op op = Op::constant;
  Type type;
  std::string name;
  std::vector<Node> children;
  Span span;
  bool optional = false;  // a select or an index that gives an optional, as a.?b and a[?b] do
  bool keyed = false;     // a macro with a second variable, in `slot`, for the index or the key

  // The rest is for the compiler and the evaluator.
  Span name_span;
  bool method = false;         // a call written on a receiver
  bool named = false;          // a constant that is not a literal
  bool must_be_exact = false;  // an int quotient that meets a decimal
  int height = 1;
  int weight = 1;        // the nodes in this tree, which is what one pass through it costs
  std::size_t slot = 0;  // of a variable, a field of one, or a local
  struct Step {
    std::string name;
    std::size_t likely_place;  // among its object's members, when all those declared are there
  };
  std::vector<Step> route;  // from a variable to this field of it
  Runner run = nullptr;
  const Function* function = nullptr;
  std::shared_ptr<const void> prepared;  // the function's work on a constant last argument
  Value value;                           // of a constant
};

inline Value evaluate(const Node& node, Context& context) { return node.run(node, context); }

// An operator as it is written, such as "<=".
std::string_view symbol(Op op);

// The value of a constant node.
std::optional<json::Value> constant_of(const Node& node);
// The path of a variable, or of a field of one, looking through `widen`.
std::optional<Path> path_of(const Node& node);

// The longest paths under `root`, sorted and distinct.
std::vector<Path> paths(const Node& root);

}  // namespace wg::cel
