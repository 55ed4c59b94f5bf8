#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cel/check/checker.hpp"

namespace wg::cel {

// How type() names the values of a kind.
std::string_view type_value_name(Kind kind);

// The names in force at one place in an expression: macro variables, then the environment's
// variables, its constants, and the names of types.
class Names {
 public:
  explicit Names(const Compilation& compilation) : compilation_(compilation) {}

  // If `node` is a name, perhaps a dotted one, makes it the thing that is named.
  bool resolve(Node& node) const;
  [[nodiscard]] bool is_known(std::string_view name) const;
  [[nodiscard]] std::string explain_unknown(std::string_view name) const;

  // Makes `node` a macro's variable, until `leave`.
  void enter(Node& node, const Type& type);
  void leave() { locals_.pop_back(); }

 private:
  [[nodiscard]] std::vector<std::string_view> known() const;
  bool resolve_global(const std::string& name, Node& node) const;

  const Compilation& compilation_;
  std::vector<Environment::Variable> locals_;  // by slot
};

}  // namespace wg::cel
