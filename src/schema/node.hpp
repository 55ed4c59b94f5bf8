#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "schema/schema.hpp"

// The two passes of the compiler: source to nodes, then nodes to shapes.
namespace wg::schema {

// The first step of the path of a node in Options::shared.
inline constexpr std::string_view kSharedSchemas = "schemas";

inline bool is_shared_path(const std::vector<std::string>& path) {
  return path.size() > 1 && path[0] == kSharedSchemas;
}

struct Node;
using Nodes = std::vector<const Node*>;

struct Choice {  // one `anyOf` or `oneOf`
  Nodes branches;
  bool exactly_one = false;
};

// One schema object as it was written.
struct Node {
  std::vector<std::string> path;
  Shape own;             // the keywords that hold no schema
  bool typed = false;    // `own.types` was declared
  unsigned implied = 0;  // the types that its keywords speak of
  bool blank = false;    // `true` or `{}`
  bool flawed = false;   // has a keyword that was not understood

  Nodes all_of;  // with the target of `$ref`
  std::vector<Choice> choices;
  std::map<std::string, const Node*> properties;
  const Node* others = nullptr;
  const Node* names = nullptr;
  Nodes prefix_items;
  const Node* items = nullptr;
};

// The root comes first. Empty when the nodes are unfit to merge.
std::deque<Node> read_nodes(const json::Value& source, Mode mode, const Options& options,
                            std::vector<Problem>& problems);
std::deque<Shape> merge_nodes(const Node& root, Mode mode, std::vector<Problem>& problems);

// Keeps the stricter bound, where `sign` is 1 for a minimum and -1 for a maximum.
inline void tighten(std::optional<Bound>& bound, const std::optional<Bound>& other, int sign) {
  if (!other) return;
  if (!bound || (other->value == bound->value ? other->exclusive
                                              : (other->value > bound->value) == (sign > 0))) {
    bound = other;
  }
}

// Keeps the values that `other` allows too.
void narrow(std::optional<json::Array>& values, const json::Array& other);

}  // namespace wg::schema
