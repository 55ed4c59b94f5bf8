#include "requests/writs.hpp"

#include "ledger/counters.hpp"

namespace wg::requests {
namespace {

// In the form of its grant.
json::Object used_of(const View& view, const envelope::Writ& writ,
                     const envelope::Writ::Link& link) {
  json::Object used;
  for (const auto& granted : link.grant) {
    const auto so_far = [&](std::optional<std::string_view> argument) {
      const auto counter = writ_counter(view.secret(), writ, link, granted.first, argument);
      return store::number_in(view.rows.get(ledger::charged_key(counter))).rounded_up();
    };
    json::Object counts, totals;
    if (granted.second.uses) counts.set("uses", so_far(std::nullopt));
    for (const auto& [argument, most] : granted.second.totals)
      totals.set(argument, so_far(argument));
    if (!totals.empty()) counts.set("total", std::move(totals));
    if (!counts.empty()) used.set(granted.first, std::move(counts));
  }
  return used;
}

}  // namespace

WritStanding::WritStanding(const View& view, const Control& control, const envelope::Writ& writ)
    : issuer(view.ledger.trust().key(view, control, writ.issuer_kid())),
      revoked(ledger::is_writ_revoked(view.rows, writ.id(), {})) {
  if (issuer && issuer->role != Role::issuer) issuer.reset();
  revoked = revoked || (issuer && issuer->state == KeyState::revoked);
  for (const envelope::Writ::Link& link : writ.links) {
    revoked = revoked ||
              (link.holder && view.ledger.trust().is_revoked(view, control, link.holder->kid()));
  }
}

std::vector<std::string> revocation_keys(const envelope::Writ& writ) {
  std::vector<std::string> keys{row_key::revoked_links(writ.id())};
  for (const envelope::Writ::Link& link : writ.links) {
    if (link.holder) keys.push_back(row_key::key(link.holder->kid()));
  }
  return keys;
}

std::optional<Reason> check_bearer(const envelope::Request& envelope, std::string_view tenant,
                                   bool has_tenants) {
  const envelope::Writ& writ = *envelope.writ;
  const auto another = [](std::string_view what) {
    return policy::writ_reason(fmt::format("The writ is for another {}.", what));
  };
  if (writ.audience != envelope.audience) return another("API");
  if (writ.agent != envelope.agent) return another("agent");
  if (writ.links.size() > 1 && !envelope.is_helpers()) return another("key");
  // An unattended capability takes no user, though it may be used in a user's task.
  if (envelope.user && writ.user != envelope.user) return another("user");
  if (has_tenants && writ.tenant.empty()) {
    return policy::writ_reason("The policy has tenants, so the writ must name its tenant.");
  }
  if (!writ.tenant.empty() && writ.tenant != tenant && (has_tenants || !tenant.empty())) {
    return another("tenant");
  }
  return std::nullopt;
}

ledger::CounterName writ_counter(const crypto::Secret& secret, const envelope::Writ& writ,
                                 const envelope::Writ::Link& link, std::string_view capability,
                                 std::optional<std::string_view> argument) {
  return {secret.tag({argument ? "writ total" : "writ uses", writ.tenant, writ.user.value_or(""),
                      link.id, capability, argument.value_or("")}),
          ledger::kWritKind};
}

std::vector<ledger::Charge> writ_charges(const crypto::Secret& secret, const envelope::Writ& writ,
                                         std::string_view capability,
                                         const std::vector<policy::WritDemand>& demands) {
  std::vector<ledger::Charge> charges;
  charges.reserve(demands.size());
  for (const policy::WritDemand& demand : demands) {
    charges.push_back(
        {writ_counter(secret, writ, *demand.link, capability, demand.argument), demand.amount});
  }
  return charges;
}

std::string writ_labels(const crypto::Secret& secret, const envelope::Writ& writ,
                        std::string_view tenant, const std::optional<std::string>& user) {
  std::string labels;
  if (writ.user && writ.user != user)
    labels = records::user_label(secret, tenant, *writ.user).view();
  for (const auto& link : writ.links) labels += records::writ_label(secret, link.id).view();
  return labels;
}

json::Object describe_writ(const View& view, const envelope::Writ& writ) {
  json::Object shown = writ.to_json();
  const WritStanding standing(view, view.control(), writ);
  if (standing.issuer && writ.is_issued_by(view.ledger.public_key(*standing.issuer))) {
    shown.set("issuer", standing.issuer->owner);
  }
  std::vector<std::string> kids;
  bool revoked = false;
  for (std::size_t i = 0; i < writ.links.size(); ++i) {
    const envelope::Writ::Link& link = writ.links[i];
    kids.push_back(link.jws.kid());
    if (link.holder) kids.push_back(link.holder->kid());
    revoked = ledger::is_writ_revoked(view.rows, link.id, kids);
    json::Object& one = shown.find("links")->array()[i].object();
    one.set("revoked", revoked);
    one.set("used", used_of(view, writ, link));
  }
  shown.set("revoked", revoked);
  return shown;
}

}  // namespace wg::requests
