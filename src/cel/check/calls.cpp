#include "cel/check/calls.hpp"

#include <utility>

#include "cel/check/advice.hpp"
#include "cel/check/coerce.hpp"
#include "cel/check/operators.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

bool takes_any(const Type& wanted, const Type& given) {
  return wanted.kind() == Kind::opaque || (wanted.holds_opaque() && wanted.kind() == given.kind());
}

// The T with which a function takes these arguments, if it does.
std::optional<Type> fit_arguments(const Function& function, const Node& call) {
  const std::vector<Node>& arguments = call.children;
  if (function.name != call.name || !has_form(function, call.method, arguments.size())) {
    return std::nullopt;
  }
  Type item(Kind::nothing);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto common = common_type(item, parameter_in(function.parameters[i], arguments[i].type));
    if (!common) return std::nullopt;
    item = *common;
  }
  if ((function.needs == Needs::order && !is_ordered(item.kind())) ||
      (function.needs == Needs::equality && item.holds_opaque())) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type& wanted = function.parameters[i];
    if (!takes_any(wanted, arguments[i].type) &&
        !can_coerce(arguments[i], with_parameter(wanted, item))) {
      return std::nullopt;
    }
  }
  return item;
}

// math.least(a, b) is math.least([a, b]). False if that is no list.
bool gather_arguments(Node& call, std::vector<Diagnostic>& diagnostics) {
  if ((call.name != "math.least" && call.name != "math.greatest") || call.children.empty() ||
      call.children[0].type.kind() == Kind::list) {
    return true;
  }
  Node gathered;
  gathered.op = Op::list;
  gathered.span = call.span;
  gathered.children = std::exchange(call.children, {});
  gathered.type = type_operator(gathered, diagnostics);
  return call.children.emplace_back(std::move(gathered)).type.kind() != Kind::error;
}

Type flattened_type(const Node& call, Type list, std::vector<Diagnostic>& diagnostics) {
  std::int64_t depth = 1;
  if (call.children.size() > 1) {
    const Node& given = call.children[1];
    depth = given.op == Op::constant ? given.value.clamped() : -1;
    if (depth < 0) {
      diagnostics.push_back(
          diagnostic(given.span, "a depth is a literal or a constant, from 0 up"));
      return {};
    }
  }
  for (; depth > 0 && list.element().kind() == Kind::list; --depth) list = Type(list.element());
  if (depth == 0 || list.element().kind() != Kind::opaque) return list;
  diagnostics.push_back(diagnostic(call.name_span, "items of no single type cannot be flattened"));
  return {};
}

}  // namespace

Type type_call(Node& call, std::vector<Diagnostic>& diagnostics) {
  if (!gather_arguments(call, diagnostics)) return {};
  for (const Function& function : functions()) {
    const auto item = fit_arguments(function, call);
    if (!item) continue;
    for (std::size_t i = 0; i < call.children.size(); ++i) {
      const Type& wanted = function.parameters[i];
      if (!wanted.holds_opaque())
        coerce(call.children[i], with_parameter(wanted, *item), diagnostics);
    }
    call.function = &function;
    Type result = with_parameter(function.result, *item);
    return call.name == "flatten" ? flattened_type(call, std::move(result), diagnostics)
                                  : nested_type(std::move(result), call, diagnostics);
  }
  diagnostics.push_back(diagnostic(call.name_span, explain_wrong_call(call)));
  return {};
}

Type parameter_in(const Type& pattern, const Type& given) {
  if (pattern.kind() == Kind::parameter) return given;
  const bool alike = pattern.has_element() && pattern.kind() == given.kind();
  return alike ? parameter_in(pattern.element(), given.element()) : Type(Kind::nothing);
}

Type with_parameter(const Type& pattern, const Type& item) {
  if (pattern.innermost().kind() != Kind::parameter) return pattern;
  return pattern.has_element() ? pattern.with_element(with_parameter(pattern.element(), item))
                               : item;
}

}  // namespace wg::cel
