#include "cel/check/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "cel/calendar.hpp"
#include "cel/check/calls.hpp"
#include "cel/check/macro_forms.hpp"
#include "cel/functions/table.hpp"
#include "cel/syntax/lexer.hpp"

namespace wg::cel {
namespace {

// What other languages call these.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kOtherNames{{
    {"abs", "math.abs(n)"},
    {"min", "math.least(a, b)"},
    {"max", "math.greatest(a, b)"},
    {"math.min", "math.least(a, b)"},
    {"math.max", "math.greatest(a, b)"},
    {"round", "math.round(n)"},
    {"floor", "math.floor(n)"},
    {"ceil", "math.ceil(n)"},
    {"len", "size(items)"},
    {"length", "size(items)"},
    {"lower", "text.lowerAscii()"},
    {"upper", "text.upperAscii()"},
    {"any", "items.exists(x, x > 0)"},
    {"includes", "item in list, or text.contains(part)"},
    {"has", "has(args.note)"},
}};

std::string advice_on_name(std::string_view name) {
  for (const auto& [other, ours] : kOtherNames) {
    if (name == other) return fmt::format("; write {}", ours);
  }
  return "";
}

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

// For a string that meets a timestamp or a duration.
std::string_view advice_on_time(Op op, const Node& text, Kind other, bool text_is_first) {
  const auto may_be = [&](Value (*parse)(std::string_view)) {
    return text.op != Op::constant || !parse(text.value.text).failed();
  };
  const bool compares = op >= Op::equal && op <= Op::greater_equal;
  if (!compares && op != Op::add && op != Op::subtract) return "";
  const bool with_time = other == Kind::timestamp;
  const bool takes_duration = !with_time || op == Op::add || (op == Op::subtract && !text_is_first);
  const bool takes_time = with_time ? op != Op::add : !compares && (op == Op::add || text_is_first);
  const bool duration = takes_duration && !text.type.is_date() && may_be(parse_cel_duration);
  const bool time = takes_time && may_be(parse_date_or_timestamp);
  if (duration && time) return "; convert with timestamp() or duration()";
  if (duration) return "; convert with duration()";
  return time ? "; convert with timestamp()" : "";
}

}  // namespace

std::string explain_unknown_function(const Node& call) {
  const std::string message = fmt::format("unknown function {}", quote(call.name));
  if (call.name == "dyn") return message + "; every expression has one static type";
  if (is_macro(call.name)) return explain_macro(call);
  if (const std::string advice = advice_on_name(call.name); !advice.empty())
    return message + advice;
  std::vector<std::string_view> known =
      call.method ? macro_names() : std::vector<std::string_view>{"has", "cel.bind"};
  for (const Function& function : functions()) {
    if (has_form(function, call.method, function.parameters.size())) known.push_back(function.name);
  }
  return message + suggestion(call.name, known);
}

std::string explain_wrong_call(const Node& call) {
  std::vector<Type> given;
  given.reserve(call.children.size());
  for (const Node& argument : call.children) given.push_back(argument.type);
  const std::string message = "there is no " + signature(call.name, call.method, given);
  if (call.name == "contains" && given.size() == 2 && given[0].kind() == Kind::list) {
    return message + (given[1].kind() == Kind::list ? "; write sets.contains(list, items)"
                                                    : "; write item in list");
  }
  if (const std::string advice = advice_on_name(call.name); !call.method && !advice.empty()) {
    return message + advice;
  }
  std::string forms;
  Needs needs = Needs::nothing;
  for (const Function& function : functions()) {
    if (function.name != call.name) continue;
    forms += forms.empty() ? "; use " : " or ";
    forms += signature(function.name, function.style == Style::method, function.parameters);
    needs = std::max(needs, function.needs);
  }
  if (needs == Needs::nothing) return message + forms;
  return fmt::format("{}{}, where {} applies to T", message, forms,
                     needs == Needs::order ? "<" : "==");
}

std::string_view advice_on_types(Op op, const Node& left, const Node& right) {
  const Kind a = left.type.kind();
  const Kind b = right.type.kind();
  const auto either = [&](Kind kind) { return a == kind || b == kind; };
  if (op == Op::in || op == Op::index) return "";
  if (either(Kind::floating) && (either(Kind::decimal) || either(Kind::integer))) {
    return "; a double is not exact, so convert it with decimal()";
  }
  if (either(Kind::unsigned_integer) && (either(Kind::decimal) || either(Kind::integer))) {
    return "; convert the uint with decimal()";
  }
  if (either(Kind::string) && (either(Kind::timestamp) || either(Kind::duration))) {
    return a == Kind::string ? advice_on_time(op, left, b, true)
                             : advice_on_time(op, right, a, false);
  }
  if (left.op >= Op::less && left.op <= Op::greater_equal && b != Kind::boolean) {
    return "; join comparisons with &&";
  }
  const auto holds = [](const Node& optional, const Node& other) {
    return optional.type.kind() == Kind::optional &&
           common_type(optional.type.element(), other.type);
  };
  return holds(left, right) || holds(right, left) ? "; give the optional a default with orValue()"
                                                  : "";
}

std::string advice_on_field(std::string_view name, const Type& type) {
  const bool callable =
      std::any_of(functions().begin(), functions().end(), [&](const Function& function) {
        if (function.name != name || !has_form(function, true, 1)) return false;
        const Type& wanted = function.parameters[0];
        const Type item = parameter_in(wanted, type);
        if (function.needs == Needs::order && !is_ordered(item.kind())) return false;
        return wanted.holds_opaque() ? wanted.kind() == type.kind()
                                     : with_parameter(wanted, item) == type;
      });
  return callable ? fmt::format("; call it as {}()", name) : "";
}

std::string suggest_field(const Node& select, const std::vector<std::string_view>& known) {
  std::string advice = suggestion(select.name, known);
  const bool bare = select.name_span.end - select.name_span.begin == select.name.size();
  for (const std::string_view name : known) {
    if (bare && !is_identifier(name) && advice.ends_with(quote(name) + "?")) {
      return fmt::format("; did you mean {}?", quote(field_spelling(name)));
    }
  }
  return advice;
}

}  // namespace wg::cel
