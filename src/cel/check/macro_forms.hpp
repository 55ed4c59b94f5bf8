#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cel/tree.hpp"

// The macros that are called on a value, and their types.
namespace wg::cel {

// One way to write a macro: range.name([key,] item, [test,] [value]).
struct MacroForm {
  std::string_view name;
  std::string_view runs_as;
  bool keyed;
  bool tests;
  bool gives;
  std::string_view example;  // of its arguments
};

struct MacroVariables {
  Type item;
  Type key;
};

[[nodiscard]] bool is_macro(std::string_view name);
std::vector<std::string_view> macro_names();
// Null if the call has the wrong arguments, which `explain_macro` then words.
const MacroForm* find_macro_form(const Node& call);
std::string explain_macro(const Node& call);

// Empty if the macro does not go through such a range. `range_name` says what it needs.
std::optional<MacroVariables> variable_types(const MacroForm& form, const Type& range);
std::string_view range_name(const MacroForm& form);

// For a macro whose parts are checked and right.
Type type_macro(const Node& node, const MacroVariables& variables,
                std::vector<Diagnostic>& diagnostics);

}  // namespace wg::cel
