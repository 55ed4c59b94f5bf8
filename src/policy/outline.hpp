#pragma once

#include <string>
#include <vector>

#include "schema/pattern.hpp"

namespace wg::policy {

// A regular expression, as far as a policy's checks need to know it.
struct Outline {
  std::vector<std::string> atoms;  // each matches one character; together, all that it can
  bool anchored = true;            // each alternative runs from ^ to $
  bool endless = false;            // a repeat has no upper bound
};

Outline outline(const schema::Pattern& pattern);

}  // namespace wg::policy
