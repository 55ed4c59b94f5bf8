#include "approvals/round.hpp"

#include <algorithm>
#include <set>

#include "policy/succession.hpp"

namespace wg::approvals {
namespace {

records::LoggedRequest shown_in(const Record& asked) {
  auto shown = records::LoggedRequest::of(asked);
  if (!shown)
    fail(Fault::store, "record {} of a pending request has lost its evidence", asked.index);
  return std::move(*shown);
}

void add_changed_args(const json::Value& before, const json::Value& after,
                      std::vector<std::string>& changes) {
  std::set<std::string_view> names;
  for (const json::Member& arg : before.object()) names.insert(arg.name);
  for (const json::Member& arg : after.object()) names.insert(arg.name);
  for (const std::string_view name : names) {
    const json::Value* was = before.find(name);
    const json::Value* is = after.find(name);
    if (was == nullptr || is == nullptr || *was != *is)
      changes.push_back(fmt::format("args.{}", name));
  }
}

}  // namespace

bool is_of_tenant(const View& view, const Approver& approver, const std::optional<Tag>& tenant) {
  if (approver.tenant == "*") return true;
  if (!tenant) return !view.active_policy()->tenants;
  return !approver.tenant.empty() &&
         records::tenant_label(view.secret(), approver.tenant) == tenant;
}

bool fulfils(const Approver& approver, const policy::Requirement& requirement,
             const std::optional<policy::User>& user) {
  const bool asked_for_it = user && user->id == approver.name;
  if (requirement.by_user) return asked_for_it;
  return !asked_for_it &&
         std::find_first_of(approver.roles.begin(), approver.roles.end(), requirement.roles.begin(),
                            requirement.roles.end()) != approver.roles.end();
}

json::Object terms_of(std::string_view gate_id, const Record& asked, const Digest& policy) {
  const auto& decision = std::get<records::Decision>(asked.body);
  const auto evidence = asked.shows<records::Decision>().value();
  json::Object terms{{"gate", gate_id},
                     {"intent", to_hex(evidence.intent.view())},
                     {"policy", to_hex(policy.view())},
                     {"reasons", records::to_members(decision.reasons)},
                     {"record", asked.index},
                     {"request", records::request_name(asked.request.value())},
                     {"revision", evidence.revision.value_or(0)}};
  // The hash of the facts and totals that are shown. Terms of log format 1 had none.
  if (decision.evaluator) terms.set("evidence", to_hex(asked.evidence_hash.value().view()));
  return terms;
}

std::optional<Round> Round::of(const View& view, const Tag& name, const RequestRow& row) {
  if (!row.is_pending() || !row.open->asks_approval) return std::nullopt;
  return Round(view, row, view.records_of(name, row));
}

Round::Round(const View& view, const RequestRow& row, const ledger::RequestRecords& known)
    : view_(view),
      row_(row),
      asked_(view.record(known.asked)),
      policy_(view.policy(std::get<records::Decision>(asked_.body).policy)),
      capability_(policy_->find(asked_.capability)),
      shown_(shown_in(asked_)) {
  shown_.fill_defaults(*capability_);
  for (const std::uint64_t index : known.approvals) {
    const Record record = view.record(index);
    auto vote = record.shows<records::Approval>();
    const auto key = view.ledger.trust().key(view, std::get<records::Approval>(record.body).key);
    if (!vote || !key) continue;
    // Anyone with the role could vote before the policy had tenants.
    if (key->tenant != "*" && key->tenant != shown_.evidence.tenant &&
        view.active_policy()->tenants) {
      continue;
    }
    given_.push_back({index,
                      {std::move(vote->approver), std::move(vote->roles), key->tenant},
                      key->state == records::KeyState::revoked});
  }
}

json::Object Round::terms() const {
  return terms_of(view_.ledger.identity().id, asked_, policy_->digest);
}

bool Round::is_outdated() const {
  return ledger::revision_of(view_.rows, row_.open->resources()) != row_.open->revision;
}

std::int64_t Round::count_for(const policy::Requirement& requirement) const {
  std::set<std::string_view> people;
  for (const Given& vote : given_) {
    if (!vote.revoked && fulfils(vote.approver, requirement, shown_.user)) {
      people.insert(vote.approver.name);
    }
  }
  return std::ssize(people);
}

std::vector<std::uint64_t> Round::meeting(
    const std::vector<policy::Requirement>& requirements) const {
  for (const policy::Requirement& requirement : requirements) {
    if (count_for(requirement) < requirement.count) return {};
  }
  std::vector<std::uint64_t> used;
  for (const Given& vote : given_) {
    const auto counts = [&](const policy::Requirement& requirement) {
      return fulfils(vote.approver, requirement, shown_.user);
    };
    if (!vote.revoked && std::any_of(requirements.begin(), requirements.end(), counts)) {
      used.push_back(vote.record);
    }
  }
  return used;
}

std::vector<std::string> Round::changes(const policy::Capability& capability,
                                        const policy::Inputs& inputs,
                                        const policy::Assessment& assessment,
                                        const std::vector<policy::Reason>& reasons) const {
  std::vector<std::string> changed =
      policy::changed_facts(*capability_, shown_.facts, capability, inputs.facts);
  // The agent's own arguments are fixed by the id, but a default may have changed.
  add_changed_args(shown_.args, inputs.args, changed);
  if (policy::task_of(shown_.writ.get()) != inputs.task) changed.emplace_back("writ");

  std::map<std::string, Decimal> amounts;
  for (policy::Demand& demand : policy::assess(*capability_, shown_.inputs(*policy_)).demands) {
    amounts.emplace(std::move(demand.name), demand.amount);
  }
  for (const policy::Demand& demand : assessment.demands) {
    const auto was = amounts.find(demand.name);
    if (was != amounts.end() && was->second != demand.amount) {
      changed.push_back("amounts." + demand.limit->id);
    }
  }

  const auto& known = std::get<records::Decision>(asked_.body).reasons;
  for (const records::Cause& cause : records::causes_of(reasons)) {
    if (std::find(known.begin(), known.end(), cause) != known.end()) continue;
    changed.push_back("reasons." + (cause.rule.empty() ? cause.code : cause.rule));
  }
  if (is_outdated()) changed.emplace_back("resource");
  changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
  return changed;
}

}  // namespace wg::approvals
