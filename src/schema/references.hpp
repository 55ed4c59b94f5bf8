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

// Adds each reference's target to its node's `all_of`, and reports those that have none. False if
// they go round in a circle or on for too long, which leaves the nodes unfit to merge.
[[nodiscard]] bool link_references(const std::deque<Node>& nodes,
                                   const std::vector<Reference>& references,
                                   std::vector<Problem>& problems);

}  // namespace wg::schema
