#include "cel/check/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "cel/check/advice.hpp"
#include "cel/check/coerce.hpp"
#include "cel/check/guards.hpp"
#include "cel/check/macro_forms.hpp"
#include "cel/check/names.hpp"
#include "cel/check/operators.hpp"
#include "cel/functions/table.hpp"
#include "cel/syntax/lexer.hpp"

namespace wg::cel {
namespace {

bool is_wrong(const Node& node) { return node.type.kind() == Kind::error; }

bool is_null_literal(const Node& node) {
  return node.op == Op::constant && node.type.kind() == Kind::null;
}

// Whether a value can be a key of a limit, or a subject.
bool is_plain_data(const Type& type) {
  const bool nested = type.kind() == Kind::list || type.kind() == Kind::map;
  return nested ? is_plain_data(type.element()) : type.kind() < Kind::list;
}

// The type that a field is looked up in: a.?b.c looks inside the optional.
const Type& container_type(const Node& select) {
  const Type& type = select.children[0].type;
  return type.kind() == Kind::optional ? type.element() : type;
}

// Walks the tree with the names and guards in force. Each method returns its node's type.
class Checker {
 public:
  explicit Checker(const Compilation& compilation)
      : compilation_(compilation), names_(compilation) {}

  void visit(Node& node) {
    node.type = type_of(node);
    if (node.type.kind() == Kind::opaque) {
      node.type =
          report(node.span,
                 fmt::format("{} has no single type{}; give it one type in its schema", shown(node),
                             node.op == Op::select ? ", so it can only be tested with has()" : ""));
    }
  }

  void require(Node& root, Expect expect) {
    if (is_wrong(root) || expect == Expect::anything) return;
    if (expect == Expect::boolean) return require_boolean(root);
    if (can_coerce(root, Type::decimal())) {
      if (expect == Expect::decimal || root.type.kind() == Kind::floating) {
        coerce(root, Type::decimal(), compilation_.diagnostics);
      }
    } else if (expect == Expect::decimal) {
      report(root.span, fmt::format("expected an exact number, found {}", root.type.name()));
    } else if (!is_plain_data(root.type)) {
      report(root.span, fmt::format("expected a scalar, or a list or map of scalars, found {}",
                                    root.type.name()));
    }
  }

 private:
  Type report(Span span, std::string message) {
    compilation_.diagnostics.push_back(diagnostic(span, std::move(message)));
    return {};
  }

  [[nodiscard]] std::string_view written(const Node& node) const {
    return compilation_.source.substr(node.span.begin, node.span.end - node.span.begin);
  }
  [[nodiscard]] std::string shown(const Node& node) const { return quote(written(node)); }

  void require_boolean(Node& node) {
    const Kind kind = node.type.kind();
    if (kind == Kind::boolean || kind == Kind::nothing || kind == Kind::error) return;
    node.type = report(node.span, fmt::format("expected a bool, but {} has the type {}",
                                              shown(node), node.type.name()));
  }

  void condition(Node& node) {
    visit(node);
    require_boolean(node);
  }

  // Checks `node` for the case in which `test` is `truth`.
  void visit_given(Node& node, const Node& test, bool truth) {
    const std::size_t mark = guards_.mark();
    guards_.assume(test, truth);
    visit(node);
    guards_.forget_since(mark);
  }

  Type type_of(Node& node) {
    std::vector<Node>& children = node.children;
    switch (node.op) {
      case Op::constant:
        if (node.type.kind() == Kind::string || node.type.kind() == Kind::bytes) {
          node.value = compilation_.context.keep(node.type.kind(), node.name);
        }
        return node.type;
      case Op::variable:
        if (names_.resolve(node)) return node.type;
        return report(node.span, names_.explain_unknown(node.name));
      case Op::select:
        if (names_.resolve(node)) return node.type;
        visit(children[0]);
        return read_field(node);
      case Op::logical_not:
      case Op::logical_and:
      case Op::logical_or:
        return logic(node);
      case Op::conditional:
        condition(children[0]);
        visit_given(children[1], children[0], true);
        visit_given(children[2], children[0], false);
        return by_operands(node);
      case Op::call:
        if (!node.method && node.name == "has") return presence(node);
        join_namespace(node);
        if (node.name == "cel.bind") return bind(node);
        if (node.method && is_macro(node.name)) return macro(node);
        break;
      case Op::equal:
      case Op::not_equal:
        if (is_null_literal(children[0])) std::swap(children[0], children[1]);
        if (is_null_literal(children[1]) && children[0].op == Op::select && !children[0].optional)
          return null_test(node);
        break;
      default:
        break;
    }
    for (Node& child : children) visit(child);
    if (node.op == Op::index) {
      if (container_type(node).kind() == Kind::object) return index_object(node);
      narrow_items(children[0]);
    }
    return by_operands(node);
  }

  Type by_operands(Node& node) {
    if (node.op == Op::call && !is_function(node.name)) {
      return report(node.name_span, explain_unknown_function(node));
    }
    if (std::any_of(node.children.begin(), node.children.end(), is_wrong)) return {};
    return type_operator(node, compilation_.diagnostics);
  }

  Type logic(Node& node) {
    const std::size_t mark = guards_.mark();
    for (Node& operand : node.children) {
      condition(operand);
      guards_.assume(operand, node.op == Op::logical_and);
    }
    guards_.forget_since(mark);
    return Type::boolean();
  }

  // The type of a field of the checked operand, whether or not the field is there.
  Type field_type(const Node& node) {
    const Node& operand = node.children[0];
    const Type& type = container_type(node);
    if (is_wrong(operand) || type.kind() == Kind::nothing) return type;
    if (type.kind() == Kind::map && common_type(type.key(), Type::string())) return type.element();
    if (type.kind() != Kind::object) {
      const std::string advice = advice_on_field(node.name, operand.type);
      return report(node.name_span, fmt::format("{} has the type {}, which has no fields{}",
                                                shown(operand), type.name(), advice));
    }
    if (const Field* field = type.field(node.name)) return field->type;
    std::vector<std::string_view> known;
    for (const Field& field : type.fields()) known.emplace_back(field.name);
    return report(node.name_span, fmt::format("{} has no field {}{}", shown(operand),
                                              quote(node.name), suggest_field(node, known)));
  }

  Type read_field(Node& node) {
    Type type = field_type(node);
    if (type.kind() == Kind::error) return type;
    const Node& operand = node.children[0];
    node.optional = node.optional || operand.type.kind() == Kind::optional;
    const std::optional<Field> narrowed = guards_.narrow(node);
    // A type that all the alternatives share stays, so that no test changes what / means.
    if (narrowed && type.kind() == Kind::opaque) type = narrowed->type;
    if (node.optional) return Type::optional(type);
    if (operand.type.kind() != Kind::object || type.kind() == Kind::opaque) return type;
    const Field& field = narrowed ? *narrowed : *operand.type.field(node.name);
    if ((!field.required || field.nullable) && !guards_.cover(node)) {
      report(node.span, fmt::format("{} may be {}; test has({}.{}) first", shown(node),
                                    field.required ? "null" : "absent", inert(written(operand)),
                                    inert(field_spelling(node.name))));
    }
    return type;
  }

  // For a list or map whose items are read: they too may have one type in one alternative.
  void narrow_items(Node& container) const {
    if (container.op != Op::select || container.optional || !container.type.holds_opaque()) return;
    const auto narrowed = guards_.narrow(container);
    if (narrowed && narrowed->type.kind() == container.type.kind()) container.type = narrowed->type;
  }

  // object["name"] is object.name.
  Type index_object(Node& node) {
    const Node& key = node.children[1];
    if (key.op != Op::constant || key.type.kind() != Kind::string) {
      return report(key.span, "only a constant string can name the field of an object");
    }
    node.op = Op::select;
    node.name = key.value.text;
    node.name_span = key.span;
    node.children.pop_back();
    return read_field(node);
  }

  Type presence(Node& node) {
    if (node.children.size() != 1 || node.children[0].op != Op::select ||
        node.children[0].optional) {
      return report(node.span, "has() takes one field, as in has(args.note)");
    }
    Node select = std::move(node.children[0]);
    select.span = node.span;
    node = std::move(select);
    visit(node.children[0]);
    return become_presence(node);
  }

  Type become_presence(Node& select) {
    select.op = Op::has;
    select.type = field_type(select).kind() == Kind::error ? Type() : Type::boolean();
    return select.type;
  }

  // Null and absent are one thing, so `object.field != null` is has(object.field).
  Type null_test(Node& node) {
    Node& select = node.children[0];
    if (names_.resolve(select)) return by_operands(node);
    visit(select.children[0]);
    if (select.children[0].type.kind() != Kind::object) {
      select.type = read_field(select);
      return by_operands(node);
    }
    Type type = become_presence(select);
    node.children.pop_back();
    if (node.op == Op::equal) {
      node.op = Op::logical_not;
    } else {
      Node test = std::move(select);
      node = std::move(test);
    }
    return type;
  }

  // math.abs(x) is parsed as a call on a receiver. It is one, if the policy has a value of that
  // name and there is such a method: with a constant `sets`, sets.contains("a") searches it.
  void join_namespace(Node& call) const {
    if (!call.method) return;
    const Node& receiver = call.children[0];
    if (receiver.op != Op::variable || !is_namespace(receiver.name)) return;
    const std::string name = receiver.name + "." + call.name;
    const auto is_method = [&](const Function& function) {
      return function.name == call.name && has_form(function, true, call.children.size());
    };
    if (names_.is_known(receiver.name) &&
        ((name != "cel.bind" && !is_function(name)) ||
         std::any_of(functions().begin(), functions().end(), is_method))) {
      return;
    }
    call.name = name;
    call.name_span.begin = receiver.span.begin;
    call.method = false;
    call.children.erase(call.children.begin());
  }

  Type bind(Node& node) {
    std::vector<Node>& children = node.children;
    if (children.size() != 3 || children[0].op != Op::variable) {
      return report(
          node.name_span,
          "cel.bind() takes a name, its value and an expression, as in cel.bind(x, 2, x * x)");
    }
    std::swap(children[0], children[1]);
    node.op = Op::macro;
    node.name = "bind";
    visit(children[0]);
    names_.enter(children[1], children[0].type);
    visit(children[2]);
    names_.leave();
    return is_wrong(children[0]) ? Type() : children[2].type;
  }

  Type macro(Node& node) {
    std::vector<Node>& children = node.children;
    Node& range = children[0];
    visit(range);
    narrow_items(range);
    const MacroForm* form = find_macro_form(node);
    if (form == nullptr) return report(node.name_span, explain_macro(node));
    const auto variables = variable_types(*form, range.type);
    if (!variables) {
      return report(range.span, fmt::format("{}() needs {}, but {} has the type {}", node.name,
                                            range_name(*form), shown(range), range.type.name()));
    }
    Node key;
    if (form->keyed) {
      key = std::move(children[1]);
      children.erase(children.begin() + 1);
    }
    node.op = Op::macro;
    node.name = form->runs_as;
    node.keyed = form->keyed;
    names_.enter(children[1], variables->item);
    if (node.keyed) names_.enter(key, variables->key);
    node.slot = key.slot;
    macro_body(node, *form);
    names_.leave();
    if (node.keyed) names_.leave();
    if (std::any_of(children.begin(), children.end(), is_wrong)) return {};
    return type_macro(node, *variables, compilation_.diagnostics);
  }

  void macro_body(Node& node, const MacroForm& form) {
    const std::size_t mark = guards_.mark();
    guards_.assume_of_items(node.children[0]);
    if (form.tests) {
      condition(node.children[2]);
      guards_.assume(node.children[2], true);
    }
    if (form.gives) visit(node.children.back());
    guards_.forget_since(mark);
  }

  const Compilation& compilation_;
  Names names_;
  Guards guards_;
};

}  // namespace

void check(Node& root, const Compilation& compilation, Expect expect) {
  Checker checker(compilation);
  checker.visit(root);
  checker.require(root, expect);
}

}  // namespace wg::cel
