#include "fuzz/targets.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::fuzz {

void json_target(std::string_view input) {
  json::Value value;
  if (!accepts([&] { value = json::parse(input, "it"); })) return;
  promise(is_utf8(input), "only UTF-8 is accepted");
  const std::string text = json::canonical(value);
  promise(is_utf8(text), "the canonical form is UTF-8");
  const json::Value again = json::parse(text, "the canonical form");
  promise(again == value && json::canonical(again) == text, "the canonical form reads back");

  const auto is_portable = [](std::string_view spelling) {
    return accepts([&] { json::parse(spelling, "it", {.portable_numbers = true}); });
  };
  promise(is_portable(input) == is_portable(text), "spelling does not decide what can be signed");
}

}  // namespace wg::fuzz
