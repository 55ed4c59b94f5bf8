// Evaluates one expression for each line of standard input, for the Python tests.
//   in:  {"source", "container", "stored", "variables": {NAME: {"type", "value"}}}
//   out: {"refused": MESSAGE} or {"error": MESSAGE} or {"value": [KIND, CONTENT], "normalized"}
// A type is a name, ["list", TYPE] or ["map", TYPE].
#include <iostream>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "cel/program.hpp"
#include "cel/tree.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::cel {
namespace {

Type read_type(const json::Value& written) {
  if (written.is_array()) {
    const Type element = read_type(written.array().at(1));
    return written.array()[0].string() == "list" ? Type::list(element) : Type::map(element);
  }
  for (int kind = 0; kind < static_cast<int>(Kind::list); ++kind) {
    if (kind_name(static_cast<Kind>(kind)) == written.string())
      return Type(static_cast<Kind>(kind));
  }
  fail(Fault::invalid, "no type is named {}", written.string());
}

// Unlike Program::json, this keeps the kinds apart, and every double.
json::Value tagged(const Value& value, Context& context) {
  json::Value content;
  if (value.kind == Kind::list || value.kind == Kind::map) {
    content = json::Array();
    for (std::size_t i = 0; i < count_items(value); ++i) {
      content.array().push_back(tagged(item_at(value, i), context));
      if (value.kind == Kind::map)
        content.array().push_back(tagged(map_value_at(value, i), context));
    }
  } else if (value.kind == Kind::floating) {
    content = fmt::format("{}", value.floating);
  } else {
    content = to_json(value, context).value.value_or(nullptr);
    if (content.is_number()) content = content.number().to_string();
  }
  return json::Array{kind_name(value.kind), content};
}

json::Object answer(const json::Value& request) {
  Environment environment(nullptr, request.at("stored").boolean() ? Origin::stored : Origin::fresh);
  environment.set_container(request.at("container").string());
  std::vector<Input> inputs;
  for (const json::Member& variable : request.at("variables").object()) {
    environment.declare(variable.name, read_type(variable.value.at("type")));
    inputs.emplace_back(variable.value.find("value"));
  }
  const Compiled compiled = compile(request.at("source").string(), environment, Expect::anything);
  if (!compiled.program) return {{"refused", compiled.diagnostics[0].message}};
  Context context(inputs);
  const Value value = evaluate(compiled.program->root(), context);
  if (value.failed()) return {{"error", value.text}};
  return {{"value", tagged(value, context)}, {"normalized", compiled.program->normalized()}};
}

}  // namespace
}  // namespace wg::cel

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << wg::json::canonical(wg::cel::answer(wg::json::parse(line, "a request"))) << '\n';
  }
}
