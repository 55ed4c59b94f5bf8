#include "audit/waits.hpp"

#include <algorithm>

#include "approvals/round.hpp"

namespace wg::audit {
namespace {

Decimal thousandths(std::int64_t count) { return Decimal(count).divided_by(Decimal(1000)).value(); }

}  // namespace

bool is_lapse(const records::Record& record) {
  const auto reasons = records::reasons_of(record);
  return reasons.size() == 1 && reasons[0].code == "lapsed";
}

void Waits::add(const ledger::View& view, WholeRecords& log, const records::Record& record) {
  const Tag& name = record.request.value();
  const auto* decision = record.as<records::Decision>();
  if (decision != nullptr && record.state == records::State::waiting) {
    if (decision->asked && waiting_.contains(name)) return;
    const auto [place, fresh] = waiting_.try_emplace(name, Asked{record.time});
    // New terms need all their approvals again.
    place->second.decision = record.index;
    place->second.approvals.clear();
    if (fresh) ++asked_;
    return;
  }
  const auto asked = waiting_.find(name);
  if (asked == waiting_.end()) return;
  if (const auto* vote = record.as<records::Approval>()) {
    const bool approves = vote->decision == records::Choice::approve;
    asked->second.approvals.push_back(record.index);
    if (approves && !is_approved(view, log, asked->second)) return;
    ++(approves ? approved_ : declined_);
    const Duration wait = std::max(Duration(), record.time - asked->second.since);
    seconds_.add(thousandths(wait.count() / 1000));
  } else if (!record.state) {
    return;
  } else if (is_lapse(record)) {
    ++lapsed_;
  }
  waiting_.erase(asked);
}

// By the policy that asked. A vote whose evidence is gone is taken to have met every requirement.
bool Waits::is_approved(const ledger::View& view, WholeRecords& log, const Asked& asked) {
  const records::Record decision = log.record(view, asked.decision);
  const auto policy = view.policy(records::policy_of(decision));
  const policy::Capability* capability = policy->find(decision.capability);
  if (capability == nullptr) return true;
  const auto logged = records::LoggedRequest::of(decision);
  std::vector<std::optional<approvals::Approver>> voters;
  for (const std::uint64_t index : asked.approvals) {
    auto& voter = voters.emplace_back();
    const auto shown = log.record(view, index).shows<records::Approval>();
    if (shown && logged) voter = {shown->approver, shown->roles};
  }
  return std::ranges::all_of(
      policy::requirements_of(*capability, records::reasons_of(decision)), [&](const auto& wanted) {
        return wanted.count <= std::ranges::count_if(voters, [&](const auto& voter) {
                 return !voter || approvals::fulfils(*voter, wanted, logged->user);
               });
      });
}

json::Object Waits::to_json() const {
  json::Object shown{
      {"approved", approved_}, {"asked", asked_}, {"declined", declined_}, {"lapsed", lapsed_}};
  if (const std::uint64_t answered = seconds_.size(); answered > 0) {
    shown.set("rate",
              thousandths(static_cast<std::int64_t>((approved_ * 1000 + answered / 2) / answered)));
    shown.set("wait", seconds_.to_json());
  }
  return shown;
}

}  // namespace wg::audit
