// The checks of a decision that let a request go on under a writ.
#include "audit/examiner.hpp"
#include "ledger/counters.hpp"
#include "requests/progress.hpp"
#include "requests/writs.hpp"

namespace wg::audit {

void Examiner::check_writ(const records::Decision& decision, const policy::Policy& policy) {
  const bool was_open = row_ && row_->is_open() && row_->open->writ == decision.writ;
  const Registry::Key& issuer = context_.registry.key(decision.writ_keys.at(0));
  insist(
      issuer.role == records::Role::issuer && (was_open || issuer.state == records::KeyState::live),
      "its writ names no live key of an issuer");
  insist(!ledger::is_writ_revoked(context_.rows, decision.writ, decision.writ_keys),
         "its writ was revoked");
  if (!record_.evidence) return;

  const envelope::Request& claims = examined_.envelope.get();
  insist(claims.writ->is_issued_by(context_.registry.public_key(issuer)),
         "its writ is not signed by its issuer");
  insist(!requests::check_bearer(claims, examined_.judged.get().request.evidence.tenant,
                                 policy.tenants),
         "its writ is for someone else");
  insist(was_open || claims.issued <= claims.writ->expires() + envelope::kClockSkewSeconds,
         "its writ had expired");
}

std::vector<records::Charge> Examiner::check_writ_counts(const Judged& judged) {
  const auto& [request, again] = judged;
  if (!request.writ) return {};
  const ledger::View view = state_view();
  const std::vector<policy::WritDemand>& demands = again.screening.of_writ;
  auto charges = requests::writ_charges(view.secret(), *request.writ, request.capability, demands);
  for (std::size_t i = 0; i < charges.size(); ++i) {
    const records::CounterName& counter = charges[i].counter;
    const Decimal own = row_ ? requests::own_charge(view, name_, *row_, counter, {}) : Decimal();
    insist(context_.rows.number(ledger::charged_key(counter)) - own + demands[i].amount <=
               demands[i].max,
           "it takes more than its writ had left");
  }
  return charges;
}

}  // namespace wg::audit
