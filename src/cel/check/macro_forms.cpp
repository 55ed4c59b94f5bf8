#include "cel/check/macro_forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cel/check/operators.hpp"

namespace wg::cel {
namespace {

constexpr std::array<MacroForm, 20> kMacroForms{{
    {"all", "all", false, true, false, "x, x > 0"},
    {"all", "all", true, true, false, "i, x, x > i"},
    {"exists", "exists", false, true, false, "x, x > 0"},
    {"exists", "exists", true, true, false, "i, x, x > i"},
    {"exists_one", "exists_one", false, true, false, "x, x > 0"},
    {"exists_one", "exists_one", true, true, false, "i, x, x > i"},
    {"existsOne", "exists_one", false, true, false, "x, x > 0"},
    {"existsOne", "exists_one", true, true, false, "i, x, x > i"},
    {"filter", "filter", false, true, false, "x, x > 0"},
    {"map", "map", false, false, true, "x, x + 1"},
    {"map", "map", false, true, true, "x, x > 0, x + 1"},
    {"sortBy", "sortBy", false, false, true, "x, -x"},
    {"transformList", "map", true, false, true, "i, x, x + 1"},
    {"transformList", "map", true, true, true, "i, x, x > 0, x + 1"},
    {"transformMap", "transformMap", true, false, true, "i, x, x + 1"},
    {"transformMap", "transformMap", true, true, true, "i, x, x > 0, x + 1"},
    {"transformMapEntry", "transformMapEntry", true, false, true, "i, x, {x: i}"},
    {"transformMapEntry", "transformMapEntry", true, true, true, "i, x, x > 0, {x: i}"},
    {"optMap", "optMap", false, false, true, "x, x + 1"},
    {"optFlatMap", "optFlatMap", false, false, true, "x, optional.of(x)"},
}};

bool opens_optional(const MacroForm& form) { return form.name.starts_with("opt"); }

}  // namespace

bool is_macro(std::string_view name) {
  return std::any_of(kMacroForms.begin(), kMacroForms.end(),
                     [name](const MacroForm& form) { return form.name == name; });
}

std::vector<std::string_view> macro_names() {
  std::vector<std::string_view> names;
  names.reserve(kMacroForms.size());
  for (const MacroForm& form : kMacroForms) names.push_back(form.name);
  return names;
}

const MacroForm* find_macro_form(const Node& call) {
  const std::vector<Node>& parts = call.children;
  for (const MacroForm& form : kMacroForms) {
    const std::size_t count = 2 + std::size_t{form.keyed} + form.tests + form.gives;
    if (form.name != call.name || parts.size() != count || parts[1].op != Op::variable) continue;
    if (!form.keyed || (parts[2].op == Op::variable && parts[2].name != parts[1].name))
      return &form;
  }
  return nullptr;
}

std::string explain_macro(const Node& call) {
  const MacroForm& form =
      *std::find_if(kMacroForms.begin(), kMacroForms.end(),
                    [&](const MacroForm& known) { return known.name == call.name; });
  return fmt::format("{0}() is called on {1}, with {2} and an expression, as in {3}.{0}({4})",
                     form.name, range_name(form), form.keyed ? "two different names" : "a name",
                     opens_optional(form) ? "items.first()" : "items", form.example);
}

std::optional<MacroVariables> variable_types(const MacroForm& form, const Type& range) {
  const Kind kind = range.kind();
  if (kind == Kind::error || kind == Kind::nothing) return MacroVariables{range, range};
  if (kind == (opens_optional(form) ? Kind::optional : Kind::list)) {
    return MacroVariables{range.element(), Type::integer()};
  }
  if (kind != Kind::map || opens_optional(form) || form.name == "sortBy") return std::nullopt;
  return MacroVariables{form.keyed ? range.element() : range.key(), range.key()};
}

std::string_view range_name(const MacroForm& form) {
  if (opens_optional(form)) return "an optional";
  return form.name == "sortBy" ? "a list" : "a list or a map";
}

Type type_macro(const Node& node, const MacroVariables& variables,
                std::vector<Diagnostic>& diagnostics) {
  const Node& last = node.children.back();
  const auto nested = [&](Type type) { return nested_type(std::move(type), node, diagnostics); };
  const auto provided = [&](bool fits, std::string_view wanted, const Type& type) {
    if (fits) return type;
    diagnostics.push_back(diagnostic(
        last.span, fmt::format("{}() needs {} here, not {}", node.name, wanted, last.type.name())));
    return Type();
  };
  const Kind kind = last.type.kind();
  if (node.name == "map") return nested(Type::list(last.type));
  if (node.name == "filter") return Type::list(variables.item);
  if (node.name == "transformMap") return nested(Type::map(variables.key, last.type));
  if (node.name == "optMap") return nested(Type::optional(last.type));
  if (node.name == "optFlatMap") return provided(kind == Kind::optional, "an optional", last.type);
  if (node.name == "transformMapEntry") return provided(kind == Kind::map, "a map", last.type);
  if (node.name != "sortBy") return Type::boolean();
  return provided(is_ordered(kind), "a value that < applies to", Type::list(variables.item));
}

}  // namespace wg::cel
