#include "cel/program.hpp"

#include <algorithm>

#include "cel/check/checker.hpp"
#include "cel/evaluator.hpp"
#include "cel/syntax/lexer.hpp"
#include "cel/syntax/parser.hpp"

namespace wg::cel {

struct Program::Code {
  std::string source;
  Node root;
  Holdings holdings;
};

namespace {

// Why `result` is not a value of the kind that was asked for.
std::string cause_of(const Value& result) {
  return std::string(result.failed() ? result.text : "the expression has another type");
}

// Running out of steps is final, even where || or && would pass over an error.
Value evaluate_whole(const Node& root, Context& context) {
  Value result = evaluate(root, context);
  if (context.exhausted()) result = out_of_steps();
  return result;
}

}  // namespace

Evaluated<bool> Program::boolean(Inputs inputs) const {
  Context context(inputs);
  const Value result = evaluate_whole(code_->root, context);
  if (result.kind != Kind::boolean) return {std::nullopt, cause_of(result)};
  return {result.boolean, {}};
}

Evaluated<Decimal> Program::decimal(Inputs inputs) const {
  Context context(inputs);
  const Value result = evaluate_whole(code_->root, context);
  if (result.kind != Kind::decimal && result.kind != Kind::integer) {
    return {std::nullopt, cause_of(result)};
  }
  return {result.decimal(), {}};
}

Evaluated<json::Value> Program::json(Inputs inputs) const {
  Context context(inputs);
  return to_json(evaluate_whole(code_->root, context), context);
}

const Type& Program::type() const { return code_->root.type; }
std::string Program::normalized() const { return print(parse(code_->source)); }
std::vector<Path> Program::paths() const { return cel::paths(code_->root); }
const Node& Program::root() const { return code_->root; }

Compiled compile(std::string_view source, const Environment& environment, Expect expect) {
  auto code = std::make_shared<Program::Code>();
  try {
    code->root = parse(source);
  } catch (const SyntaxError& error) {
    return {std::nullopt, {error.diagnostic}};
  }
  code->source = source;

  std::vector<Diagnostic> diagnostics;
  Context context({});
  check(code->root, {code->source, environment, context, code->holdings, diagnostics}, expect);
  // Folding is bounded by the size of the source. What costs more is left for evaluation.
  context.set_steps(1000 + 16 * static_cast<std::int64_t>(source.size()));
  prepare(code->root, context, environment.origin(), diagnostics);
  code->holdings.memory = context.release_memory();

  if (diagnostics.empty()) return {Program(std::move(code)), {}};
  std::stable_sort(diagnostics.begin(), diagnostics.end(),
                   [](const Diagnostic& a, const Diagnostic& b) { return a.offset < b.offset; });
  return {std::nullopt, std::move(diagnostics)};
}

}  // namespace wg::cel
