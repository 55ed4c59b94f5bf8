#include <array>

#include "cel/program.hpp"
#include "fuzz/targets.hpp"
#include "json/parse.hpp"

namespace wg::fuzz {
namespace {

cel::Environment fuzz_environment() {
  using cel::Type;
  auto constants = std::make_shared<cel::Constants>();
  promise(!constants->define("caps", json::Object{{"FR", 5}, {"BE", 7}}), "a constant is defined");
  cel::Environment environment(constants);
  environment.declare("a", Type::object({{"d", Type::decimal()},
                                         {"i", Type::integer()},
                                         {"l", Type::list(Type::object({{"n", Type::decimal()}}))},
                                         {"m", Type::map(Type::string())},
                                         {"o", Type::integer(), false},
                                         {"p", Type::duration()},
                                         {"t", Type::timestamp()}}));
  environment.declare("s", Type::string());
  environment.declare("now", Type::timestamp());
  return environment;
}

}  // namespace

// The input is an expression.
void cel_target(std::string_view input) {
  static const cel::Environment environment = fuzz_environment();
  static const json::Value fitting = json::parse(
      R"({"d": 49.99, "i": 9223372036854775807, "l": [{"n": 1}, {"n": -0.5}], "m": {"k": "é"},
          "p": "PT1H", "t": "2027-01-02T03:04:05+01:00"})",
      "it");
  static const json::Value unfitting =
      json::parse(R"({"d": "x", "i": 0.5, "l": [1], "m": 1})", "it");

  const cel::Compiled compiled = cel::compile(input, environment, cel::Expect::anything);
  promise(compiled.program.has_value() == compiled.diagnostics.empty(), "it compiles or says why");
  for (const cel::Diagnostic& diagnostic : compiled.diagnostics) {
    promise(diagnostic.offset + diagnostic.length <= input.size(), "a diagnostic is in the source");
    promise(is_utf8(diagnostic.message), "a diagnostic is text");
  }
  if (!compiled.program) return;

  const std::string normalized = compiled.program->normalized();
  const cel::Compiled again = cel::compile(normalized, environment, cel::Expect::anything);
  promise(again.program && again.program->normalized() == normalized, "its one spelling is stable");
  for (const json::Value* value : {&fitting, &unfitting}) {
    const std::array<cel::Input, 3> inputs{value, std::string_view("añb 1"), Time(Duration(1))};
    const auto result = compiled.program->json(inputs);
    promise(result.value.has_value() == result.error.empty(), "it has a value or says why");
    promise(result.value == again.program->json(inputs).value, "its one spelling means the same");
  }
}

}  // namespace wg::fuzz
