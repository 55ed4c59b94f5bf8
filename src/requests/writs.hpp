#pragma once

#include "envelope/request.hpp"
#include "ledger/ledger.hpp"
#include "policy/writs.hpp"
#include "requests/outcome.hpp"

// A writ against the gate's state: who issued it, whether it stands, and how much of it is used.
namespace wg::requests {

// What the store says about a writ.
struct WritStanding {
  WritStanding() = default;
  WritStanding(const View& view, const Control& control, const envelope::Writ& writ);

  std::optional<KeyRow> issuer;  // none unless the key that it names is an issuer's
  bool revoked = false;
};

// The rows that it reads, apart from the issuer's key. They are nearly always absent.
std::vector<std::string> revocation_keys(const envelope::Writ& writ);

// Why the writ is not one that this envelope can use, whoever signed it. `tenant` is the host's
// word, and `has_tenants` the policy's.
std::optional<Reason> check_bearer(const envelope::Request& envelope, std::string_view tenant,
                                   bool has_tenants);

// `argument` is none for the uses.
ledger::CounterName writ_counter(const crypto::Secret& secret, const envelope::Writ& writ,
                                 const envelope::Writ::Link& link, std::string_view capability,
                                 std::optional<std::string_view> argument);
// One for each demand.
std::vector<ledger::Charge> writ_charges(const crypto::Secret& secret, const envelope::Writ& writ,
                                         std::string_view capability,
                                         const std::vector<policy::WritDemand>& demands);

// A label for each link, so that a search by one finds all that was done below it. And one
// for its user, whose words it holds, unless the request is that user's anyway.
std::string writ_labels(const crypto::Secret& secret, const envelope::Writ& writ,
                        std::string_view tenant, const std::optional<std::string>& user);

// What Writ::to_json gives, with "issuer" and "revoked", and for each link "revoked" and "used".
json::Object describe_writ(const View& view, const envelope::Writ& writ);

}  // namespace wg::requests
