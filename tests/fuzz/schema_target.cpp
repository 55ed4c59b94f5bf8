#include "fuzz/targets.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "schema/tool.hpp"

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
    // Defaults can make a value fail, and among facts a null can stand for an absent member.
    if (compiled->is_exact_as_json() && !compiled->has_defaults() &&
        (mode != Mode::pruning || parts.second.find("null") == std::string_view::npos)) {
      promise(published.validate(value).empty() == violations.empty(),
              "the published schema means the same");
    }

    const json::Value typed = compiled->typed_form(value);
    promise(is_utf8(json::canonical(typed)), "any value has a typed form");
    if (violations.empty() && mode == Mode::closed) {
      promise(compiled->validate(compiled->with_defaults(value)).empty(), "defaults keep it valid");
    }
    promise(compiled->vanished(value).size() <= schema::kMaxViolations, "vanished facts are few");

    for (const auto form : {schema::ToolForm::plain, schema::ToolForm::strict}) {
      if (mode != Mode::closed) break;
      promise(schema::tool_parameters(*compiled, form).at("type") == "object",
              "a tool takes an object");
      const json::Value args = schema::arguments_from_model(*compiled, value, form);
      promise(args == value || !violations.empty() || form == schema::ToolForm::strict,
              "arguments that pass are not converted");
    }

    json::Value pruned = value;
    promise(compiled->prune(pruned).empty() == violations.empty(), "pruning validates");
    promise(mode == Mode::pruning || pruned == value, "only a pruning schema drops members");
  }
}

}  // namespace wg::fuzz
