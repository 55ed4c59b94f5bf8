#include "policy/claim.hpp"

#include <algorithm>

#include "policy/resource.hpp"

namespace wg::policy {

std::string resource_to_claim(std::string_view text, const json::Value& args,
                              const std::optional<User>& user, std::size_t limit) {
  using Of = ResourceTemplate::Part::Of;
  // With no `list`, an item's parts are filled as the claim has them.
  ResourceTemplate resource;
  std::size_t at = 0;
  for (std::size_t open = 0; (open = text.find('{', at)) != std::string_view::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    const std::string name(text.substr(open + 1, close - open - 1));
    Of of = Of::argument;
    if (args.find(name) == nullptr) {
      if (name == "user.id") of = Of::user;
      if (name.find("[]") != std::string::npos) of = Of::item;
    }
    resource.literals.emplace_back(text.substr(at, open - at));
    resource.parts.push_back({.of = of, .text = name, .member = name});
    at = close + 1;
  }
  resource.literals.emplace_back(text.substr(at));

  const auto names = resource.fill(args, user);
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  const bool fits = names && !names->claim.empty() && names->claim.size() <= limit &&
                    std::ranges::none_of(names->claim, is_control);
  return fits ? names->claim : std::string(text);
}

}  // namespace wg::policy
