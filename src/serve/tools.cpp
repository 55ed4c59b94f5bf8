#include "tools.hpp"

namespace writgate::serve {
namespace {

Doc adapted(const Members& options) {
  const std::string text = options.str();
  return Answer::from(writgate_tool_adapt, text.data(), text.size());
}

Members adapting(const Node& tool) {
  return Members()
      .json("name", tool["name"].json())
      .json("input_schema", tool["input_schema"].json())
      .json("resource", tool["resource"].json());
}

}  // namespace

Doc shown_to_a_model(const Node& tool) { return adapted(adapting(tool)); }

Doc Tool::to_sign(const Node& sent, std::string_view user) const {
  return adapted(Members(options).json("args", sent.json()).text("user", user));
}

Tools::Tools(const Node& catalog) : policy_(catalog["policy"].text()) {
  for (const Node& tool : catalog["tools"]) {
    const std::string capability = text_of(tool["name"]);
    by_capability_[capability] = {adapting(tool), tool["unattended"].is_true(),
                                  tool["effect"].text() == "read"};
    capabilities_[text_of(adapted(Members().text("name", capability))["name"])] = capability;
  }
}

const Tool* Tools::find(const std::string& capability) const {
  const auto found = by_capability_.find(capability);
  return found != by_capability_.end() ? &found->second : nullptr;
}

std::string Tools::capability_of(const std::string& tool) const {
  const auto found = capabilities_.find(tool);
  return found == capabilities_.end() || by_capability_.contains(tool) ? tool : found->second;
}

}  // namespace writgate::serve
