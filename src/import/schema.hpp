#pragma once

#include "source.hpp"

namespace writgate::importer {

// Follows a "$ref" into `document`, as often as needed. Gives null for one that leads elsewhere.
const Tree& resolved(const Tree& document, const Tree& value);

// Rewrites the schemas of one operation in the keywords that a policy has, with references written
// out. What it cannot say, it leaves to the upstream to check.
class SchemaCleaner {
 public:
  SchemaCleaner(const Tree& document, bool keeps_defaults)
      : document_(document), keeps_defaults_(keeps_defaults) {}

  Tree clean(const Tree& schema);
  // The same for a whole call, which takes only what it declares.
  Tree clean_arguments(const Tree& schema);
  [[nodiscard]] bool left_open() const { return left_open_; }

 private:
  Tree anything();
  void add_keyword(const Tree& schema, const Tree& keyword, Tree& clean);
  void add_properties(const Tree& schema, Tree& clean);

  const Tree& document_;
  bool keeps_defaults_;
  bool left_open_ = false;
  int room_ = 2000;  // in schemas
  std::vector<const Tree*> enclosing_;
};

// Without the keywords that are most often written in a way that a policy refuses.
Tree loosened(Tree schema);

}  // namespace writgate::importer
