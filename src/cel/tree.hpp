#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cel/program.hpp"
#include "cel/type.hpp"
#include "json/value.hpp"

namespace wg::cel {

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
  call,   // the function `name`; a receiver is the first child
  macro,  // all, exists, exists_one, map or filter: the range, the variable, then the rest
  widen,  // an int made a decimal
};

struct Node {
  Op op = Op::constant;
  Type type;
  std::string name;
  std::vector<Node> children;
};

// The value of a constant node.
std::optional<json::Value> constant_of(const Node& node);
// The path of a variable, or of a field of one, looking through `widen`.
std::optional<Path> path_of(const Node& node);

// A place where a field, alone or as a term of a sum, is compared with a constant.
struct Comparison {
  Path path;
  Op op;  // from `equal` to `in`, as if the field were on the left
  json::Value constant;
  bool in_sum = false;
};

std::vector<Comparison> comparisons(const Node& root);

}  // namespace wg::cel
