// The checks of keyed digests, counters and holds. A total that the log does not bear out shows a
// store that was edited, even if it was put right afterwards.

#include <algorithm>

#include "audit/examiner.hpp"
#include "requests/naming.hpp"
#include "requests/progress.hpp"

namespace wg::audit {
namespace {

bool is_same_charge(const records::Charge& one, const records::Charge& other) {
  return one.counter == other.counter && one.amount == other.amount;
}

void check_charges_are_ahead(const Registry& registry,
                             const std::vector<records::Charge>& charges) {
  for (const records::Charge& charge : charges) {
    insist(!registry.was_active(charge.counter.kind) && charge.counter.kind != ledger::kWritKind &&
               charge.amount.sign() >= 0,
           "it changes a counter that is or was in use");
  }
}

}  // namespace

ledger::View Examiner::state_view() const {
  return {*context_.ledger, static_cast<store::Reader&>(context_.rows)};
}

void Examiner::check_name(const records::LoggedRequest& request, const policy::Policy& policy,
                          bool resumed) {
  const ledger::View view = state_view();
  const auto is_named_for = [&](std::string_view tenant) {
    return requests::find_request(view, request.agent, request.id, tenant).name == name_;
  };
  // A request keeps the name that it had, under a policy with tenants or without.
  insist(is_named_for(request.inputs(policy).tenant) || is_named_for(request.evidence.tenant) ||
             (resumed && is_named_for("")),
         "its request's name is not its envelope's");
  insist(!row_ || record_.is<records::Entered>() ||
             row_->intent == requests::intent_tag(view.secret(), request.evidence.intent),
         "its id was another request's");
}

void Examiner::check_totals(const records::Decision& decision, const Judged& judged) {
  const ledger::ActivePolicy& active = context_.registry.active();
  const policy::Policy& policy = *active.policy;
  const ledger::View view = state_view();
  const auto total_of = [&](const records::CounterName& counter, const policy::Window& window) {
    const auto since = window.since(record_.time);
    const Decimal own = row_ ? requests::own_charge(view, name_, *row_, counter, since) : Decimal();
    return (ledger::FiledCounter(context_.rows, counter).total(since) - own).rounded_up();
  };

  const records::LoggedRequest& request = judged.request;
  for (const policy::Demand& demand : judged.again.assessment.demands) {
    const json::Value* logged = request.evidence.totals.value().find(demand.name);
    if (logged == nullptr) continue;  // see decide_again
    auto counter = active.counter_name(view.secret(), demand.limit->counter, demand.scope);
    const bool goes_on = decision.outcome != records::Kind::denied;
    if (!decision.evaluator) {
      // Evaluator 1 counted each spelling of a key apart, and only its charge says which it was.
      const bool respelled = policy.counters.at(demand.limit->counter).respelled;
      if (respelled && !goes_on) continue;
      if (goes_on) {
        const auto charge = std::find_if(
            binding_->charges.begin(), binding_->charges.end(), [&](const records::Charge& taken) {
              return taken.amount == demand.amount &&
                     (respelled ? taken.counter.kind == counter.kind : taken.counter == counter);
            });
        insist(charge != binding_->charges.end(), "its sealed part leaves a limit uncharged");
        counter = charge->counter;
      }
    }
    if (total_of(counter, demand.limit->window) != logged->number()) {
      fail(Fault::invalid, "its total for the limit {} is not what the log adds up to",
           demand.limit->id);
    }
  }

  if (!request.evidence.totals || !judged.again.screening.target) return;
  for (const policy::Lookup& lookup :
       policy::history_of(*policy.find(request.capability), request.inputs(policy))) {
    const auto counter = active.counter_name(view.secret(), lookup.counter, lookup.scope);
    if (total_of(counter, lookup.window) !=
        request.evidence.history.value().at(lookup.name).number()) {
      fail(Fault::invalid, "its count for the history {} is not what the log adds up to",
           lookup.name);
    }
  }
}

// `target` is none unless it is a write that goes on.
void Examiner::check_binding(const records::LoggedRequest& request, const policy::Policy& policy,
                             const std::optional<policy::Target>& target,
                             const std::vector<policy::Count>& counts,
                             const std::vector<records::Charge>& of_writ) {
  const crypto::Secret& secret = context_.ledger->secret();
  const std::string_view tenant = request.inputs(policy).tenant;
  std::vector<records::Target> targets;
  if (target) targets = {requests::keyed_target(secret, tenant, request.capability, *target)};
  insist(binding_->intent == requests::intent_tag(secret, request.evidence.intent) &&
             binding_->targets == targets &&
             binding_->tenant == (tenant.empty()
                                      ? std::nullopt
                                      : std::optional(records::tenant_label(secret, tenant))),
         "its sealed part is not its envelope's");
  auto charges = requests::keyed_charges(secret, context_.registry.active(), counts);
  charges.insert(charges.end(), of_writ.begin(), of_writ.end());
  insist(std::is_permutation(charges.begin(), charges.end(), binding_->charges.begin(),
                             binding_->charges.end(), is_same_charge),
         "its sealed part leaves a limit uncharged, or charges it otherwise");
}

void Examiner::check_keyed_parts(const records::Decision& decision, const Judged& judged) {
  const auto& [request, again] = judged;
  const crypto::Secret& secret = context_.ledger->secret();
  const policy::Policy& policy = *context_.registry.active().policy;
  if (record_.request) check_name(request, policy, decision.resumed);
  if (again.agreement == Agreement::newer_evaluator) return;
  check_totals(decision, judged);
  if (binding_ == nullptr) return;

  const bool goes_on = decision.outcome != records::Kind::denied;
  if (!decision.evaluator) {
    const std::vector<Tag> claimed{records::resource_label(secret, "", request.resource)};
    insist(binding_->intent == requests::intent_tag(secret, request.evidence.intent) &&
               (binding_->targets.empty() || binding_->targets[0].resources == claimed),
           "its sealed part is not its envelope's");
    return;
  }
  const bool writes = goes_on && policy.find(request.capability)->effect == policy::Effect::write;
  // A trial in read_only is charged once for what it would have run.
  const bool charged =
      goes_on || (again.verdict.otherwise == policy::Answer::allow && !(row_ && row_->counted));
  check_binding(request, policy, writes ? again.screening.target : std::nullopt,
                charged ? again.assessment.counts : std::vector<policy::Count>(),
                goes_on ? check_writ_counts(judged) : std::vector<records::Charge>());
  insist(binding_->issued >= examined_.envelope.get().issued,
         "its sealed part lets its envelope be decided again");
  insist(!writes || request.evidence.revision ==
                        ledger::revision_of(context_.rows, binding_->targets.at(0).resources),
         "its facts were loaded before the last write on its resource");
}

void Examiner::check_holds() {
  insist(!binding_->targets.empty(), "it started without holding its resource");
  for (const Tag& resource : binding_->targets[0].resources) {
    insist(ledger::get_row<ledger::ResourceRow>(context_.rows, ledger::row_key::resource(resource))
               .holders.empty(),
           "it started while another write held its resource");
  }
}

void Examiner::check_carry(const records::Carry& carry) {
  insist((!carry.deadline && !carry.charged) || require_notes().changed > record_.time,
         "it moves the times of a request that has none from a clock that was ahead");
  check_charges_are_ahead(context_.registry, binding_->charges);
}

void check_recount(const Examiner::Context& context, const Examined& examined) {
  using records::State;
  insist(examined.sealed.has_value(), "it has no sealed part");
  if (context.ledger == nullptr) return;
  const std::vector<records::EndedRequest>& ended = examined.sealed->ended;
  insist(ended.size() == std::get<records::Recount>(examined.record.body).requests,
         "it counts another number of requests than it says");
  for (const records::EndedRequest& request : ended) {
    const auto row =
        ledger::find_row<ledger::RequestRow>(context.rows, ledger::row_key::request(request.name));
    // An id that was read can be decided afresh.
    insist(row && !records::is_open(request.state) &&
               (request.state == State::read ||
                (row->state == request.state && (!row->open || request.charges.empty()))),
           "it counts a request that has not ended as it says");
    check_charges_are_ahead(context.registry, request.charges);
  }
}

}  // namespace wg::audit
