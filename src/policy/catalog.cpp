#include "policy/catalog.hpp"

#include "policy/keys.hpp"
#include "policy/program.hpp"

namespace wg::policy {

json::Value catalog(const Policy& policy, std::string_view agent) {
  json::Array tools;
  for (const auto& [name, capability] : policy.capabilities) {
    if (!capability.admits_agent(agent)) continue;
    tools.emplace_back(json::Object{
        {"name", name},
        {"description", capability.description},
        {"effect", keys::word(capability.effect)},
        {"input_schema", capability.program->args.to_json()},
        {"resource", capability.resource},
        {"unattended", capability.unattended},
        {"overwrites", capability.overwrites},
        {"idempotent_for", capability.idempotent_for
                               ? json::Value(format_duration(*capability.idempotent_for))
                               : nullptr}});
  }
  return json::Object{
      {"policy", policy.label()}, {"tenants", policy.tenants}, {"tools", std::move(tools)}};
}

}  // namespace wg::policy
