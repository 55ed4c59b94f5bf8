#include "cel/functions/table.hpp"

#include <algorithm>

namespace wg::cel {

const std::vector<Function>& functions() {
  // Never destroyed, since programs point into it and may run while the process exits.
  static const auto* const kTable = [] {
    auto* table = new std::vector<Function>;
    add_string_functions(*table);
    add_pattern_functions(*table);
    add_conversions(*table);
    add_math_functions(*table);
    add_time_functions(*table);
    add_list_functions(*table);
    add_optional_functions(*table);
    add_network_functions(*table);
    add_url_functions(*table);
    add_writ_functions(*table);
    return table;
  }();
  return *kTable;
}

bool is_namespace(std::string_view name) {
  return name == "cel" || name == "ip" || name == "lists" || name == "math" || name == "optional" ||
         name == "sets";
}

bool is_function(std::string_view name) {
  return std::any_of(functions().begin(), functions().end(),
                     [name](const Function& function) { return function.name == name; });
}

}  // namespace wg::cel
