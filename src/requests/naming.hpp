#pragma once

#include "requests/outcome.hpp"

// The keyed digests under which the gate knows a request, what it acts on and what it counts.
namespace wg::requests {

// A request is named by its agent and id. If another tenant has taken that name, it is named by its
// tenant too. So ids stay used when a policy gains or loses tenants.
Tag first_name(const crypto::Secret& secret, std::string_view agent, std::string_view id);
struct NamedRequest {
  Tag name;
  std::optional<RequestRow> row;
};
NamedRequest find_request(const View& view, std::string_view agent, std::string_view id,
                          std::string_view tenant, bool has_tenants = true);

Tag intent_tag(const crypto::Secret& secret, const Digest& intent);
ledger::Target keyed_target(const crypto::Secret& secret, std::string_view tenant,
                            std::string_view capability, const policy::Target& target);
std::vector<ledger::Charge> keyed_charges(const crypto::Secret& secret,
                                          const ledger::ActivePolicy& active,
                                          const std::vector<policy::Count>& counts);

// A limit on how many requests are pending at once, beside the one on all of an agent's.
struct Cap {
  Tag name;
  std::int64_t most = 0;
  std::string_view rule;  // the key of the policy that sets it
  std::string_view whose;
};
// Requests that wait for a person and those that wait for an executor are capped apart.
std::vector<Cap> caps_of(const crypto::Secret& secret, const policy::Capability& capability,
                         State state, std::string_view tenant, std::string_view agent,
                         const std::optional<policy::User>& user, std::string_view resource);

}  // namespace wg::requests
