#include "cel/fixture.hpp"

#include <array>

#include "json/canonical.hpp"

namespace wg::cel::fixture {
namespace {

Environment make_environment(Origin origin) {
  auto constants = std::make_shared<Constants>();
  const json::Value values = testing::J(R"({"ceiling": 200, "rate": 0.1, "area": ["FR", "BE"],
      "caps": {"small": 49.99, "large": 200}, "office": {"zone": "Europe/Paris", "opens": 9}})");
  for (const json::Member& member : values.object()) {
    REQUIRE_FALSE(constants->define(member.name, member.value));
  }
  const Type item = Type::object({{"price", Type::decimal()}, {"note", Type::string(), false}});
  Environment environment(constants, origin);
  environment.declare("args", Type::object({{"amount", Type::decimal()},
                                            {"other", Type::decimal()},
                                            {"count", Type::integer()},
                                            {"text", Type::string()},
                                            {"flag", Type::boolean()},
                                            {"region", Type::string(), false},
                                            {"coupon", Type::string(), true, true},
                                            {"gift", item, false, true},
                                            {"items", Type::list(item)},
                                            {"counts", Type::list(Type::integer())},
                                            {"labels", Type::map(Type::string())},
                                            {"when", Type::timestamp()},
                                            {"day", Type::date()},
                                            {"wait", Type::duration()},
                                            {"content-type", Type::string()},
                                            {"extra", Type::opaque(), false},
                                            {"extras", Type::list(Type::opaque())}}));
  environment.declare("agent", Type::string());
  environment.declare("now", Type::timestamp());
  return environment;
}

}  // namespace

Compiled compiled(std::string_view source, Expect expect, Origin origin) {
  // The environment is gone before the program runs, which shows that it keeps what it needs.
  return compile(source, make_environment(origin), expect);
}

Program program(std::string_view source, Expect expect) {
  const Compiled made = compiled(source, expect);
  REQUIRE_MESSAGE(made.program, faults(source, expect));
  return made.program.value();
}

std::string result(std::string_view source, std::string_view args) {
  const Compiled made = compiled(source);
  if (!made.program) return "refused: " + made.diagnostics.at(0).message;
  const json::Value values = testing::J(args);
  const std::array<Input, 3> inputs{&values, std::string_view("support-agent"),
                                    parse_time("2027-07-01T07:30:00Z").value()};
  const auto found = made.program->json(inputs);
  return found.value ? json::canonical(*found.value) : "error: " + found.error;
}

std::string faults(std::string_view source, Expect expect) {
  std::string text;
  for (const Diagnostic& fault : compiled(source, expect).diagnostics) {
    text += fmt::format("{}[{}] {}", text.empty() ? "" : "\n",
                        source.substr(fault.offset, fault.length), fault.message);
  }
  return text;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string whole;
  for (std::size_t i = 0; i < count; ++i) whole += text;
  return whole;
}

}  // namespace wg::cel::fixture
