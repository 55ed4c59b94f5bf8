#pragma once

#include <deque>
#include <string>
#include <vector>

#include "schema/node.hpp"

namespace wg::schema {

struct Reference {  // one `$ref`
  Node* from;
  std::string uri;
};

// The path of the node that is meant. Empty when the URI points outside the schema.
std::optional<std::vector<std::string>> target_of(const Reference& reference);

// Adds each reference's target to its node's `all_of`, and reports those that have none. False if
// they go round in a circle or on for too long, which leaves the nodes unfit to merge.
[[nodiscard]] bool link_references(const std::deque<Node>& nodes,
                                   const std::vector<Reference>& references,
                                   const json::Value* shared, std::vector<Problem>& problems);

}  // namespace wg::schema
