#include "fuzz/targets.hpp"
#include "json/parse.hpp"
#include "schema/schema.hpp"

namespace wg::fuzz {

// The input is a line of schema, followed by a value.
void schema_target(std::string_view input) {
  using schema::Mode;
  const auto parts = split_line(input);
  json::Value source;
  json::Value value;
  if (!accepts([&] { source = json::parse(parts.first, "it"); })) return;
  accepts([&] { value = json::parse(parts.second, "it"); });

  for (const Mode mode : {Mode::closed, Mode::pruning, Mode::standard}) {
    std::optional<schema::Schema> compiled;
    if (!accepts([&] { compiled = schema::Schema::compile(source, mode, "it"); })) continue;
    const auto violations = compiled->validate(value);
    promise(violations.size() <= schema::kMaxViolations, "violations are few");
    promise(is_utf8(schema::describe(violations, "args")), "violations are text");

    const auto published = schema::Schema::compile(compiled->to_json(), Mode::standard, "its JSON");
    promise(published.validate(value).empty() == violations.empty(),
            "the published schema means the same");

    json::Value pruned = value;
    promise(compiled->prune(pruned).empty() == violations.empty(), "pruning validates");
    promise(mode == Mode::pruning || pruned == value, "only a pruning schema drops members");
  }
}

}  // namespace wg::fuzz
