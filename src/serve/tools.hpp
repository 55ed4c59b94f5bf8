#pragma once

#include <map>

#include "text.hpp"

// Between an agent's catalog and its model.
namespace writgate::serve {

// The "name" and "parameters" of one of a catalog's tools, as model providers take them.
Doc shown_to_a_model(const Node& tool);

struct Tool {
  // The "args" and the "resource" to sign for what a model sent. Throws WRITGATE_INVALID.
  [[nodiscard]] Doc to_sign(const Node& sent, std::string_view user) const;

  Members options;  // of writgate_tool_adapt
  bool unattended = false;
  bool is_read = false;
};

// One agent's capabilities under one policy.
class Tools {
 public:
  explicit Tools(const Node& catalog);

  [[nodiscard]] const std::string& policy() const { return policy_; }
  // Null if the agent has no such capability.
  [[nodiscard]] const Tool* find(const std::string& capability) const;
  // The capability that a model knows by this name, or else the name itself.
  [[nodiscard]] std::string capability_of(const std::string& tool) const;

 private:
  std::string policy_;
  std::map<std::string, Tool> by_capability_;
  std::map<std::string, std::string> capabilities_;  // by the name that a model is shown
};

}  // namespace writgate::serve
