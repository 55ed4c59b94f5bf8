#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cel/environment.hpp"
#include "cel/tree.hpp"

namespace wg::cel {

// What the constants of a tree point into.
struct Holdings {
  std::vector<std::shared_ptr<const Constants::Entry>> constants;
  Memory memory;
};

struct Compilation {
  std::string_view source;
  const Environment& environment;
  Context& context;
  Holdings& holdings;
  std::vector<Diagnostic>& diagnostics;
};

// Resolves the names in a parsed tree and gives each node its type. A node that is wrong, or
// above one that is, may be left with the error type.
void check(Node& root, const Compilation& compilation, Expect expect);

}  // namespace wg::cel
