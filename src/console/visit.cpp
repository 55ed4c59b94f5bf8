#include "visit.hpp"

namespace writgate::console {

Visit::Visit(Gate& gate, Services& shared, const HttpRequest& http, const Node& signed_in, Doc info)
    : services(shared),
      request(http),
      session(Doc::parse(signed_in.json())),
      person(session),
      about(std::move(info)),
      verdict(shared.verifier.verdict()),
      gate_(gate) {}

std::string Visit::query(const std::string& name) const {
  const std::string value = field(request.query, name);
  const std::size_t first = value.find_first_not_of(" \t");
  if (first == std::string::npos) return "";
  std::string trimmed = value.substr(first, value.find_last_not_of(" \t") + 1 - first);
  try {
    Doc().set("/text", trimmed);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    throw Error(WRITGATE_INVALID, "This address is damaged. Start again from the inbox.");
  }
  return trimmed;
}

bool Visit::has_tenants() const {
  return about["tenants"].is_true() || about["had_tenants"].is_true();
}

std::string Visit::only_tenant() const {
  return has_tenants() && person.tenant != "*" ? person.tenant : "";
}

bool Visit::is_auditor() const { return person.roles.contains("auditor") && !lacks_tenant(); }

bool Visit::is_of_tenant(std::string_view tenant) const {
  if (person.tenant == "*") return true;
  return tenant.empty() ? !keeps_tenants_apart_ : tenant == person.tenant;
}

// Options under which the gate gives only the requests that this person may see.
Doc Visit::scope() const {
  Doc options;
  if (is_auditor()) {
    if (!audits_whole_gate()) options.set("/tenant", person.tenant);
    return options;
  }
  options.set_json("/roles", session["roles"].json()).set("/approver", person.name);
  if (!person.tenant.empty()) options.set("/tenant", person.tenant);
  return options;
}

std::optional<Doc> Visit::review(std::string_view name) const {
  try {
    return call(writgate_gate_review, scope().set("/request", name));
  } catch (const Error& error) {
    const writgate_status status = error.status();
    if (status != WRITGATE_REFUSED && status != WRITGATE_NOT_FOUND && status != WRITGATE_INVALID) {
      throw;
    }
    return std::nullopt;
  }
}

Visit::Reviews Visit::reviews(const Names& names) const {
  constexpr std::size_t kMostAtOnce = 100;
  Reviews all;
  for (auto name = names.begin(); name != names.end();) {
    Doc options = scope();
    options.set_json("/requests", "[]");
    for (std::size_t count = 0; count < kMostAtOnce && name != names.end(); ++count) {
      options.set("/requests/-", *name++);
    }
    const Node some = call(writgate_gate_reviews, options)["reviews"];
    for (std::size_t i = 0; i < some.size(); ++i) all.emplace(some.name(i), some[some.name(i)]);
  }
  return all;
}

Doc Visit::doubts(std::size_t limit) const {
  return call(writgate_gate_requests,
              scope().set("/state", "in_doubt").set_json("/limit", std::to_string(limit)));
}

}  // namespace writgate::console
