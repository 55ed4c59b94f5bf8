#include "audit/ruling.hpp"

#include "gate/decision.hpp"

namespace wg::audit {

Petition::Petition(const gate::Record& decision)
    : claims(envelope::Request::parse(decision.evidence->at("envelope").string())),
      facts(decision.shows("facts")),
      now(decision.shows("now") != nullptr ? gate::time_at(*decision.evidence, "now")
                                           : gate::time_at(decision.body, "time")) {
  if (const json::Value* host_user = decision.shows("user")) user = gate::parse_user(*host_user);
}

std::vector<policy::Reason> Petition::screen(const policy::Policy& policy) const {
  if (auto reason = policy::admit(policy, claims.capability, claims.agent, user)) return {*reason};
  return policy::check_args(*policy.find(claims.capability), claims.args(), claims.resource);
}

TotalReader logged_totals(const gate::Record& decision) {
  return [&decision](const policy::Demand& demand) {
    return decision.evidence->at("totals").at(demand.limit->id).number();
  };
}

Ruling rule_on(const policy::Capability& capability, const Petition& petition,
               const json::Value& facts, const TotalReader& total_of) {
  const envelope::Request& claims = petition.claims;
  policy::Assessment assessment = policy::assess(
      capability,
      {claims.args(), facts, petition.user, claims.agent, claims.resource, petition.now});
  Ruling ruling;
  for (const policy::Demand& demand : assessment.demands) ruling.totals.push_back(total_of(demand));
  ruling.verdict = policy::judge(capability, assessment, ruling.totals);
  ruling.demands = std::move(assessment.demands);
  return ruling;
}

policy::Answer logged_answer(const json::Value& decision) {
  const std::string& outcome = decision.at("outcome").string();
  if (outcome == "denied") return policy::Answer::deny;
  const bool asked = outcome == "needs_approval" || decision.find("approvals") != nullptr;
  return asked ? policy::Answer::approval : policy::Answer::allow;
}

bool is_denied_by_state(const json::Value& decision) {
  const json::Array& reasons = decision.at("reasons").array();
  if (decision.at("outcome").string() != "denied" || reasons.size() != 1) return false;
  const std::string& code = reasons[0].at("code").string();
  return code == "paused" || code == "refused" || code == "duplicate" || code == "lapsed" ||
         reasons[0] == json::Value(json::Object{{"code", "limit"}, {"rule", "max_waiting"}});
}

SecondRuling decide_again(const policy::Policy& policy, const gate::Record& decision,
                          const Petition& petition) {
  SecondRuling again;
  again.verdict.reasons = petition.screen(policy);
  if (again.verdict.reasons.empty() && decision.shows("totals") != nullptr) {
    // Conditions rely on their schema, and a forged log's facts may never have met it.
    const policy::Capability& capability = *policy.find(petition.claims.capability);
    again = {rule_on(capability, petition,
                     policy::conform_facts(capability, decision.evidence->at("facts")),
                     logged_totals(decision))};
  }
  if (is_denied_by_state(decision.body)) {
    // The policy had no last word on it, so there is nothing to differ from.
    again.verdict = {policy::Answer::deny, gate::reasons_of(decision)};
  }
  again.same =
      again.verdict.answer == logged_answer(decision.body) &&
      gate::reasons_to_json(again.verdict.reasons, false) == decision.body.at("reasons").array() &&
      (again.verdict.answer != policy::Answer::deny || !again.verdict.reasons.empty());
  return again;
}

}  // namespace wg::audit
