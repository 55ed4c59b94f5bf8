#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cel/evaluator.hpp"
#include "cel/functions/table.hpp"
#include "cel/input_field.hpp"

namespace wg::cel {
namespace {

bool is_constant(const Node& node) { return node.op == Op::constant; }

std::string explain_missing_key(const Node& select) {
  const Value& map = select.children[0].value;
  std::vector<std::string_view> keys;
  for (std::size_t i = 0; i < count_items(map); ++i) keys.push_back(item_at(map, i).text);
  return fmt::format("this map has no key {}{}", quote(select.name), suggestion(select.name, keys));
}

class Preparer {
 public:
  Preparer(Context& context, std::vector<Diagnostic>& diagnostics)
      : context_(context), diagnostics_(diagnostics) {}

  // False when the tree holds an error, and so cannot run.
  bool visit(Node& node) {
    bool sound = node.type.kind() != Kind::error;
    for (Node& child : node.children) {
      sound &= visit(child);
      node.weight += child.weight;
    }
    if (!sound) return false;
    if (node.op == Op::select && is_input_field(node)) plan_route(node);
    const Runner shortcut = shortcut_for(node);
    node.run = shortcut != nullptr ? shortcut : runner_for(node);
    if (node.op == Op::call && !prepare_argument(node)) return false;
    const bool reads = node.op == Op::variable || node.op == Op::local;
    if (!reads && !is_constant(node) &&
        std::all_of(node.children.begin(), node.children.end(), is_constant)) {
      fold(node);
    }
    return true;
  }

 private:
  void report(Span span, std::string message) {
    diagnostics_.push_back(diagnostic(span, std::move(message)));
  }

  bool prepare_argument(Node& call) {
    const Node& argument = call.children.back();
    if (call.function->prepare == nullptr || !is_constant(argument)) return true;
    std::string problem;
    call.prepared = call.function->prepare(argument.value.text, problem);
    if (!call.prepared) report(argument.span, std::move(problem));
    return call.prepared != nullptr;
  }

  void fold(Node& node) {
    const Value value = evaluate(node, context_);
    // What takes no steps, such as arithmetic on ints, is always folded.
    if (context_.exhausted()) return context_.set_steps(0);
    if (value.failed()) return report_failure(node, value);
    if (node.must_be_exact && node.type.kind() == Kind::integer &&
        node.children[0].value.integer % node.children[1].value.integer != 0) {
      report(node.span,
             "this divides ints and drops the remainder; make one a decimal, as in 1.0 / 3");
    }
    node.op = Op::constant;
    node.value = node.type.kind() == Kind::decimal ? Value(value.decimal()) : value;
    node.children = std::vector<Node>();
    node.weight = 1;
    node.run = runner_for(node);
  }

  // CEL lets || and && pass over an error, so arithmetic that fails is left for evaluation. These
  // can only be slips of the pen.
  void report_failure(const Node& node, const Value& error) {
    if (node.op == Op::select) {
      report(node.name_span, explain_missing_key(node));
    } else if (node.op == Op::map ||
               (node.op == Op::call &&
                (node.name == "timestamp" || node.name == "duration" || node.name == "decimal"))) {
      report(node.span, std::string(error.text));
    }
  }

  Context& context_;
  std::vector<Diagnostic>& diagnostics_;
};

}  // namespace

void prepare(Node& root, Context& context, std::vector<Diagnostic>& diagnostics) {
  Preparer(context, diagnostics).visit(root);
}

}  // namespace wg::cel
