#include "cel/check/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "cel/check/coerce.hpp"
#include "cel/check/guards.hpp"
#include "cel/check/names.hpp"
#include "cel/check/operators.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

bool is_wrong(const Node& node) { return node.type.kind() == Kind::error; }

bool is_macro(const Node& call) {
  return call.method && (call.name == "all" || call.name == "exists" || call.name == "exists_one" ||
                         call.name == "map" || call.name == "filter");
}

bool is_null_literal(const Node& node) {
  return node.op == Op::constant && node.type.kind() == Kind::null;
}

bool holds_object(const Type& type) {
  const bool nested = type.kind() == Kind::list || type.kind() == Kind::map;
  return nested ? holds_object(type.element()) : type.kind() == Kind::object;
}

// Walks the tree with the names and guards in force. Each method returns its node's type.
class Checker {
 public:
  explicit Checker(const Compilation& compilation)
      : compilation_(compilation), names_(compilation) {}

  void visit(Node& node) {
    node.type = type_of(node);
    if (node.type.kind() == Kind::opaque) {
      node.type = report(node.span, fmt::format("{} has no single type, so it can only be tested "
                                                "with has(); give it one type in its schema",
                                                shown(node)));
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
    } else if (holds_object(root.type) || root.type.holds_opaque()) {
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
        if (is_macro(node)) return macro(node);
        join_namespace(node);
        break;
      case Op::equal:
      case Op::not_equal:
        if (is_null_literal(children[0])) std::swap(children[0], children[1]);
        if (is_null_literal(children[1]) && children[0].op == Op::select) return null_test(node);
        break;
      default:
        break;
    }
    for (Node& child : children) visit(child);
    if (node.op == Op::index && children[0].type.kind() == Kind::object) return index_object(node);
    return by_operands(node);
  }

  Type by_operands(Node& node) {
    if (node.op == Op::call && !is_function(node.name)) {
      return report(node.name_span, explain_unknown_function(node.name));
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
    const Type& type = operand.type;
    if (is_wrong(operand) || type.kind() == Kind::nothing) return type;
    if (type.kind() == Kind::map && common_type(type.key(), Type::string())) return type.element();
    if (type.kind() != Kind::object) {
      const std::string advice = is_function(node.name) ? "; call it as " + node.name + "()" : "";
      return report(node.name_span, fmt::format("{} has the type {}, which has no fields{}",
                                                shown(operand), type.name(), advice));
    }
    if (const Field* field = type.field(node.name)) return field->type;
    std::vector<std::string_view> known;
    for (const Field& field : type.fields()) known.emplace_back(field.name);
    return report(node.name_span, fmt::format("{} has no field {}{}", shown(operand),
                                              quote(node.name), suggestion(node.name, known)));
  }

  Type read_field(const Node& node) {
    Type type = field_type(node);
    const Type& operand = node.children[0].type;
    const Field* field = operand.kind() == Kind::object ? operand.field(node.name) : nullptr;
    if (field != nullptr && (!field->required || field->nullable) && type.kind() != Kind::opaque &&
        !guards_.cover(node)) {
      report(node.span, fmt::format("{} may be {}; test has({}) first", shown(node),
                                    field->required ? "null" : "absent", inert(written(node))));
    }
    return type;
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
    if (node.children.size() != 1 || node.children[0].op != Op::select) {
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

  // math.abs(x) is parsed as a call on a receiver.
  void join_namespace(Node& call) const {
    if (!call.method) return;
    const Node& receiver = call.children[0];
    if (receiver.op != Op::variable || receiver.name != "math" || names_.is_known("math")) return;
    call.name = "math." + call.name;
    call.name_span.begin = receiver.span.begin;
    call.method = false;
    call.children.erase(call.children.begin());
  }

  Type item_type(const Node& range, std::string_view macro) {
    const Type& type = range.type;
    if (type.kind() == Kind::list) return type.element();
    if (type.kind() == Kind::map) return type.key();
    if (is_wrong(range) || type.kind() == Kind::nothing) return type;
    return report(range.span, fmt::format("{}() needs a list or a map, but {} has the type {}",
                                          macro, shown(range), type.name()));
  }

  Type macro(Node& node) {
    std::vector<Node>& children = node.children;
    const bool maps = node.name == "map";
    const bool tests = !maps || children.size() == 4;
    visit(children[0]);
    if (children.size() != (maps && tests ? 4 : 3) || children[1].op != Op::variable) {
      return report(node.name_span, fmt::format("{0}() takes a name and an expression, as in "
                                                "items.{0}(x, x > 0)",
                                                node.name));
    }
    node.op = Op::macro;
    const Type item = item_type(children[0], node.name);
    names_.enter(children[1], item);
    if (tests) condition(children[2]);
    if (maps && tests) visit_given(children[3], children[2], true);
    if (!tests) visit(children[2]);
    names_.leave();

    if (std::any_of(children.begin(), children.end(), is_wrong)) return {};
    if (maps) return nested_type(Type::list(children.back().type), node, compilation_.diagnostics);
    return node.name == "filter" ? Type::list(item) : Type::boolean();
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
