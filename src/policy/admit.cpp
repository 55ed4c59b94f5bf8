// The checks of a request that come before its rules.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/program.hpp"

namespace wg::policy {

std::optional<Reason> admit(const Policy& policy, std::string_view capability,
                            std::string_view agent, const std::optional<User>& user) {
  const Capability* found = policy.find(capability);
  if (found == nullptr) {
    std::vector<std::string_view> own;
    for (const auto& [name, other] : policy.capabilities) {
      if (other.admits_agent(agent)) own.emplace_back(name);
    }
    const std::string near = suggestion(capability, own);
    return Reason{"unknown_capability", "",
                  "There is no such capability" + (near.empty() ? "." : near)};
  }
  if (!found->admits_agent(agent)) {
    return Reason{"agent_not_allowed", "", "This agent may not use this capability."};
  }
  if (found->unattended) return std::nullopt;
  if (!user) return Reason{"role_not_allowed", "", "This capability is used only for a user."};
  for (const std::string& role : user->roles) {
    if (std::binary_search(found->roles.begin(), found->roles.end(), role)) return std::nullopt;
  }
  return Reason{"role_not_allowed", "", "The user has no role that may use this capability."};
}

std::vector<Reason> check_args(const Capability& capability, const json::Value& args) {
  std::vector<Reason> reasons;
  for (const schema::Violation& violation : capability.program->args.validate(args)) {
    reasons.push_back({"invalid_args", "", violation.text("args")});
  }
  return reasons;
}

std::optional<json::Value> with_defaults(const Capability& capability, const json::Value& args) {
  const schema::Schema& schema = capability.program->args;
  if (!schema.has_defaults()) return std::nullopt;
  json::Value filled = schema.with_defaults(args);
  if (filled == args) return std::nullopt;
  return filled;
}

json::Value conform_facts(const Capability& capability, json::Value facts, Origin origin,
                          const std::vector<json::Repair>& repairs) {
  const schema::Schema& schema = capability.program->facts;
  if (facts.is_null()) facts = json::Object();
  std::vector<schema::Violation> vanished;
  if (origin == Origin::fresh) vanished = schema.vanished(facts);
  std::vector<schema::Violation> violations = schema.prune(facts, repairs);
  if (violations.empty()) violations = std::move(vanished);
  if (!violations.empty()) {
    fail(Fault::invalid, "the facts for {} do not match their schema: {}", capability.name,
         schema::describe(violations, "facts"));
  }
  return facts;
}

}  // namespace wg::policy
