#include "cel/functions/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace wg::cel {
namespace {

// What other languages call these.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kOtherNames{{
    {"abs", "math.abs"},
    {"min", "math.least"},
    {"max", "math.greatest"},
    {"math.min", "math.least"},
    {"math.max", "math.greatest"},
    {"round", "math.round"},
    {"floor", "math.floor"},
    {"ceil", "math.ceil"},
    {"len", "size"},
    {"length", "size"},
    {"lower", "lowerAscii"},
    {"upper", "upperAscii"},
    {"any", "exists"},
    {"includes", "contains"},
}};

std::string parameter_name(const Type& type) {
  if (type.kind() == Kind::opaque) return "any";
  return type.holds_opaque() ? std::string(kind_name(type.kind())) : type.name();
}

std::string signature(std::string_view name, bool method, const std::vector<Type>& types) {
  std::string text = method ? parameter_name(types[0]) + "." : "";
  text.append(name).append("(");
  const std::size_t first = method ? 1 : 0;
  for (std::size_t i = first; i < types.size(); ++i) {
    text += (i > first ? ", " : "") + parameter_name(types[i]);
  }
  return text + ")";
}

}  // namespace

const std::vector<Function>& functions() {
  // Never destroyed, since programs point into it and may run while the process exits.
  static const auto* const kTable = [] {
    auto* table = new std::vector<Function>;
    add_string_functions(*table);
    add_pattern_functions(*table);
    add_conversions(*table);
    add_math_functions(*table);
    add_time_functions(*table);
    return table;
  }();
  return *kTable;
}

bool is_function(std::string_view name) {
  return std::any_of(functions().begin(), functions().end(),
                     [name](const Function& function) { return function.name == name; });
}

std::string explain_unknown_function(std::string_view name) {
  const std::string message = fmt::format("unknown function {}", quote(name));
  if (name == "dyn") return message + "; every expression has one static type";
  for (const auto& [other, ours] : kOtherNames) {
    if (name == other) return fmt::format("{}; did you mean {}?", message, quote(ours));
  }
  std::vector<std::string_view> known{"has", "all", "exists", "exists_one", "map", "filter"};
  if (std::find(known.begin() + 1, known.end(), name) != known.end()) {
    return fmt::format("{0}() is called on a list, as in items.{0}(x, x > 0)", name);
  }
  for (const Function& function : functions()) known.push_back(function.name);
  return message + suggestion(name, known);
}

std::string explain_wrong_call(const Node& call) {
  std::vector<Type> given;
  given.reserve(call.children.size());
  for (const Node& argument : call.children) given.push_back(argument.type);
  const std::string message = "there is no " + signature(call.name, call.method, given);
  if (call.name == "contains" && !given.empty() && given[0].kind() == Kind::list) {
    return message + "; write item in list";
  }
  std::string forms;
  for (const Function& function : functions()) {
    if (function.name != call.name) continue;
    forms += forms.empty() ? "; use " : " or ";
    forms += signature(function.name, function.style == Style::method, function.parameters);
  }
  return message + forms;
}

}  // namespace wg::cel
