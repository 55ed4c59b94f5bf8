#include "schema/schema.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/defaults.hpp"
#include "schema/node.hpp"
#include "schema/number_text.hpp"
#include "schema/validate.hpp"

namespace wg::schema {

std::string Problem::pointer() const {
  std::string text = "#";
  for (const std::string& step : path) {
    text += '/';
    for (const char letter : step) {
      text += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
    }
  }
  return inert(text);
}

Schema::Schema(std::shared_ptr<const std::deque<Shape>> shapes, Mode mode)
    : shapes_(std::move(shapes)),
      mode_(mode),
      has_defaults_(std::any_of(shapes_->begin(), shapes_->end(), [](const Shape& shape) {
        return shape.default_value.has_value();
      })) {}

std::optional<Schema> Schema::compile(const json::Value& source, Mode mode,
                                      std::vector<Problem>& problems, const Options& options) {
  std::vector<Problem> found;
  std::deque<Shape> shapes;
  const std::deque<Node> nodes = read_nodes(source, mode, options, found);
  if (!nodes.empty()) shapes = merge_nodes(nodes.front(), mode, found);
  if (found.empty()) {
    if (mode != Mode::standard) link_number_text(shapes);
    settle_defaults(shapes, mode, found);
    // Only arguments get their defaults, so elsewhere a wrong one does no harm.
    if (options.origin == Origin::stored || mode != Mode::closed) found.clear();
  }
  if (found.empty())
    return Schema(std::make_shared<const std::deque<Shape>>(std::move(shapes)), mode);
  for (Problem& problem : found) {
    problem.in_shared = is_shared_path(problem.path);
    problems.push_back(std::move(problem));
  }
  return std::nullopt;
}

Schema Schema::compile(const json::Value& source, Mode mode, std::string_view what,
                       const Options& options) {
  std::vector<Problem> problems;
  if (auto schema = compile(source, mode, problems, options)) return std::move(*schema);
  std::string list;
  for (const Problem& problem : problems) {
    list += fmt::format("\n  {}: {}", problem.pointer(), problem.message);
  }
  fail(Fault::invalid, "{} does not load:{}", what, list);
}

std::vector<Violation> Schema::validate(const json::Value& value) const {
  try {
    std::size_t steps = 0;
    std::vector<Violation> found = violations_of(root(), value, mode_, steps);
    if (!found.empty() || !has_defaults_ || mode_ != Mode::closed) return found;
    // Otherwise a value could be built so that its defaults stay hidden from the rules.
    json::Value filled = value;
    if (fill_defaults(root(), filled, mode_)) found = violations_of(root(), filled, mode_, steps);
    for (Violation& violation : found) violation.message += ", once defaults are filled in";
    return found;
  } catch (const OutOfSteps&) {
    return {{"", std::string(kTooLarge)}};
  }
}

json::Value Schema::with_defaults(json::Value value) const {
  if (!has_defaults_) return value;
  try {
    if (mode_ == Mode::closed) {
      fill_defaults(root(), value, mode_);
      return value;
    }
    json::Value filled = value;
    fill_defaults(root(), filled, mode_);
    return validate(filled).empty() ? filled : value;
  } catch (const OutOfSteps&) {
    fail(Fault::invalid, "the value is too large once its defaults are filled in");
  }
}

bool Schema::is_exact_as_json() const {
  return std::all_of(shapes_->begin(), shapes_->end(),
                     [](const Shape& shape) { return shape.text_ranges.empty(); });
}

std::string describe(const std::vector<Violation>& violations, std::string_view root) {
  std::string text;
  for (const Violation& violation : violations) {
    if (!text.empty()) text += "; ";
    text += violation.text(root);
  }
  return text;
}

}  // namespace wg::schema
