#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cel/check/advice.hpp"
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
  return fmt::format("this map has no key {}{}", quote(select.name), suggest_field(select, keys));
}

bool is_negative(const Node& node) {
  return is_constant(node) && node.value.kind == Kind::integer && node.value.integer < 0;
}

bool is_empty(const Node& node) {
  const Kind kind = node.type.kind();
  return is_constant(node) && (kind == Kind::list || kind == Kind::map) &&
         count_items(node.value) == 0;
}

// Why a node fails whatever its operands that are not constants may be. Empty if it need not.
std::string_view certain_failure(const Node& node) {
  const std::vector<Node>& parts = node.children;
  if (node.op == Op::index && !node.optional) {
    if (is_empty(parts[0])) return "it is empty";
    if (parts[0].type.kind() == Kind::list && is_negative(parts[1])) {
      return "a list index is never negative; for the last item, write list[size(list) - 1]";
    }
  }
  if ((node.op == Op::divide || node.op == Op::remainder) && node.type.kind() != Kind::floating &&
      constant_of(parts[1]) == json::Value(0)) {
    return "division by zero";
  }
  if (node.op != Op::call) return "";
  const bool cuts = node.name == "substring" || node.name == "slice";
  const bool seeks = (node.name == "indexOf" || node.name == "lastIndexOf") && parts.size() == 3;
  if ((cuts || seeks || node.name == "charAt") &&
      std::any_of(parts.begin(), parts.end(), is_negative)) {
    return "a position is never negative";
  }
  const bool backwards = cuts && parts.size() == 3 && is_constant(parts[1]) &&
                         is_constant(parts[2]) && std::is_gt(order(parts[1].value, parts[2].value));
  return backwards ? "it ends before it starts" : "";
}

// Whether constants decide that an operand does not count, as in `limit != 0 && x / limit > 1`.
bool is_passed_over(const Node& node, std::size_t operand) {
  const auto is = [](const Node& test, bool truth) {
    return is_constant(test) && test.value.boolean == truth;
  };
  if (node.op == Op::logical_and || node.op == Op::logical_or) {
    return std::any_of(node.children.begin(), node.children.end(),
                       [&](const Node& test) { return is(test, node.op == Op::logical_or); });
  }
  const Node& first = node.children[0];
  if (operand == 0 || !is_constant(first)) return false;
  if (node.op == Op::conditional) return is(first, operand == 2);
  if (node.op == Op::macro) return node.name != "bind" && is_empty(first);
  return node.op == Op::call && node.function->apply == nullptr && has_value(first.value);
}

class Preparer {
 public:
  Preparer(Context& context, Origin origin, std::vector<Diagnostic>& diagnostics)
      : context_(context), origin_(origin), diagnostics_(diagnostics) {}

  void run(Node& root) {
    visit(root);
    for (Failure& failure : failures_) diagnostics_.push_back(std::move(failure.diagnostic));
  }

 private:
  // A part that fails whenever it is evaluated.
  struct Failure {
    Diagnostic diagnostic;
    std::size_t operand = 0;  // that holds it, of the node being visited
  };

  // False when the tree holds an error, and so cannot run.
  bool visit(Node& node) {
    bool sound = node.type.kind() != Kind::error;
    const std::size_t first = failures_.size();
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const std::size_t known = failures_.size();
      sound &= visit(node.children[i]);
      node.weight += node.children[i].weight;
      for (std::size_t n = known; n < failures_.size(); ++n) failures_[n].operand = i;
    }
    if (!sound) return false;
    forgive_passed_over(node, first);
    if (node.op == Op::select && is_input_field(node)) plan_route(node);
    const Runner shortcut = shortcut_for(node);
    node.run = shortcut != nullptr ? shortcut : runner_for(node);
    if (node.op == Op::call && !prepare_argument(node)) return false;
    if (const std::string_view cause = certain_failure(node); !cause.empty()) {
      always_fails(node, cause);
    } else if (node.op != Op::variable && node.op != Op::local && !is_constant(node) &&
               std::all_of(node.children.begin(), node.children.end(), is_constant)) {
      fold(node);
    }
    return true;
  }

  void forgive_passed_over(const Node& node, std::size_t first) {
    const auto forgiven = [&](const Failure& found) { return is_passed_over(node, found.operand); };
    const auto begin = failures_.begin() + static_cast<std::ptrdiff_t>(first);
    failures_.erase(std::remove_if(begin, failures_.end(), forgiven), failures_.end());
  }

  void report(Span span, std::string message) {
    diagnostics_.push_back(diagnostic(span, std::move(message)));
  }

  bool prepare_argument(Node& call) {
    if (call.function->prepare == nullptr || !is_constant(call.children[1])) return true;
    const Node& argument = call.children[1];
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
        node.children[0].value.decimal().remainder(node.children[1].value.decimal()) != Decimal()) {
      report(node.span,
             "this divides ints and drops the remainder; make one a decimal, as in 1.0 / 3");
    }
    node.op = Op::constant;
    node.value = node.type.kind() == Kind::decimal && value.kind == Kind::integer
                     ? Value(value.decimal())
                     : value;
    node.children = std::vector<Node>();
    node.weight = 1;
    node.run = runner_for(node);
  }

  // A stored policy may hold such a part. There it is an error of the requests that reach it.
  void always_fails(const Node& node, std::string_view cause) {
    if (origin_ == Origin::stored) return;
    failures_.push_back({diagnostic(node.span, fmt::format("this always fails: {}", cause))});
  }

  void report_failure(const Node& node, const Value& error) {
    if (node.op == Op::select) {
      failures_.push_back({diagnostic(node.name_span, explain_missing_key(node))});
    } else if (node.op == Op::map ||
               (node.op == Op::call &&
                (node.name == "timestamp" || node.name == "duration" || node.name == "decimal"))) {
      failures_.push_back({diagnostic(node.span, std::string(error.text))});
    } else {
      always_fails(node, error.text);
    }
  }

  Context& context_;
  Origin origin_;
  std::vector<Failure> failures_;
  std::vector<Diagnostic>& diagnostics_;
};

}  // namespace

void prepare(Node& root, Context& context, Origin origin, std::vector<Diagnostic>& diagnostics) {
  Preparer(context, origin, diagnostics).run(root);
}

}  // namespace wg::cel
