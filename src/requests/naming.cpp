#include "requests/naming.hpp"

namespace wg::requests {

Tag first_name(const crypto::Secret& secret, std::string_view agent, std::string_view id) {
  return secret.tag({"request", agent, id});
}

NamedRequest find_request(const View& view, std::string_view agent, std::string_view id,
                          std::string_view tenant, bool has_tenants) {
  const auto find = [&](const Tag& name) {
    return NamedRequest{name, find_row<RequestRow>(view.rows, row_key::request(name))};
  };
  NamedRequest first = find(first_name(view.secret(), agent, id));
  if (tenant.empty() || !first.row) return first;
  // The first name may have changed hands while the policy had no tenants.
  NamedRequest own = find(view.secret().tag({"request", agent, id, tenant}));
  const bool is_taken = has_tenants && first.row->tenant &&
                        first.row->tenant != records::tenant_label(view.secret(), tenant);
  return own.row || is_taken ? own : first;
}

Tag intent_tag(const crypto::Secret& secret, const Digest& intent) {
  return secret.tag({"intent", intent.view()});
}

ledger::Target keyed_target(const crypto::Secret& secret, std::string_view tenant,
                            std::string_view capability, const policy::Target& target) {
  ledger::Target keyed;
  std::string all;
  for (const std::string& resource : target.resources) {
    all += keyed.resources.emplace_back(records::resource_label(secret, tenant, resource)).view();
  }
  keyed.sameness = secret.tag({"same write", tenant, capability, all, target.sameness});
  return keyed;
}

std::vector<ledger::Charge> keyed_charges(const crypto::Secret& secret,
                                          const ledger::ActivePolicy& active,
                                          const std::vector<policy::Count>& counts) {
  std::vector<ledger::Charge> charges;
  charges.reserve(counts.size());
  for (const policy::Count& count : counts) {
    charges.push_back({active.counter_name(secret, count.counter, count.scope), count.amount});
  }
  return charges;
}

std::vector<Cap> caps_of(const crypto::Secret& secret, const policy::Capability& capability,
                         State state, std::string_view tenant, std::string_view agent,
                         const std::optional<policy::User>& user, std::string_view resource) {
  const auto name = [&](std::string_view person, std::string_view place) {
    return secret.tag({"cap", name_of(state), tenant, agent, capability.name, person, place});
  };
  const policy::Approvers& set = capability.approvers;
  std::vector<Cap> caps;
  if (user) {
    // One user alone can take only half of a resource's places.
    const std::int64_t places = set.max_waiting_per_resource;
    caps.push_back({name(user->id, resource), places < set.max_waiting ? (places + 1) / 2 : places,
                    "max_waiting_per_resource", "this user's requests on this resource"});
    caps.push_back({name(user->id, ""), set.max_waiting_per_user, "max_waiting_per_user",
                    "this user's requests"});
  }
  caps.push_back({name("", resource), set.max_waiting_per_resource, "max_waiting_per_resource",
                  "the requests on this resource"});
  return caps;
}

}  // namespace wg::requests
