#include "schema/schema.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/node.hpp"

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

std::optional<Schema> Schema::compile(const json::Value& source, Mode mode,
                                      std::vector<Problem>& problems) {
  const std::size_t before = problems.size();
  const std::deque<Node> nodes = read_nodes(source, mode, problems);
  if (nodes.empty()) return std::nullopt;
  auto shapes =
      std::make_shared<const std::deque<Shape>>(merge_nodes(nodes.front(), mode, problems));
  if (problems.size() > before) return std::nullopt;
  return Schema(std::move(shapes), mode);
}

Schema Schema::compile(const json::Value& source, Mode mode, std::string_view what) {
  std::vector<Problem> problems;
  if (auto schema = compile(source, mode, problems)) return std::move(*schema);
  std::string list;
  for (const Problem& problem : problems) {
    list += fmt::format("\n  {}: {}", problem.pointer(), problem.message);
  }
  fail(Fault::invalid, "{} does not load:{}", what, list);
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
