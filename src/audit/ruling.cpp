#include "audit/ruling.hpp"

#include <algorithm>

namespace wg::audit {
namespace {

bool has_cause(const records::Decision& decision, std::string_view code) {
  return std::any_of(decision.reasons.begin(), decision.reasons.end(),
                     [&](const records::Cause& cause) { return cause.code == code; });
}

bool holds_number_as_text(const json::Value& value) {
  if (value.is_string()) return Decimal::parse(value.string()).has_value();
  if (value.is_array()) {
    return std::any_of(value.array().begin(), value.array().end(), holds_number_as_text);
  }
  return value.is_object() &&
         std::any_of(value.object().begin(), value.object().end(),
                     [](const json::Member& member) { return holds_number_as_text(member.value); });
}

// What has changed since evaluator 1. Some expressions that failed, and so denied, now have a
// value. And a number's bounds now hold for its text too, which is the only new way to refuse.
bool follows_from_fixes(const records::Decision& decision, const records::LoggedRequest& request,
                        const policy::Verdict& today) {
  if (today.answer <= logged_answer(decision)) return true;
  const std::string& code = today.reasons.at(0).code;
  return (code == "invalid_args" && holds_number_as_text(request.args)) ||
         (code == "invalid_facts" && holds_number_as_text(request.facts));
}

Ruling rule_on_evidence(const policy::Policy& policy, const records::Decision& decision,
                        records::LoggedRequest& request) {
  const policy::Capability& capability = *policy.find(request.capability);
  const bool is_ours = evaluator_of(decision) == policy::kEvaluatorVersion;
  try {
    // Conditions rely on their schema, and a forged log's facts may never have met it.
    request.facts = policy::conform_facts(capability, request.facts, Origin::stored);
  } catch (const Error& error) {
    if (is_ours || error.fault() != Fault::invalid) throw;
    return {{policy::Answer::deny, {{"invalid_facts", "", error.what()}}}};
  }
  const policy::Inputs inputs = request.inputs(policy);
  for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
    if (inputs.history == nullptr || inputs.history->at(lookup.name).integer() < 0) {
      fail(Fault::invalid, "its evidence lacks the history that its rules read");
    }
  }
  const json::Value& totals = request.evidence.totals.value();
  return rule_on(capability, inputs, [&](const policy::Demand& demand) {
    // A limit that another evaluator failed on, which denied the request, has no total.
    const bool failed = !is_ours && decision.outcome == records::Kind::denied &&
                        totals.find(demand.name) == nullptr;
    return failed ? Decimal() : totals.at(demand.name).number();
  });
}

}  // namespace

Screening screen(const policy::Policy& policy, records::LoggedRequest& request,
                 std::int64_t evaluator, bool waive_claim) {
  if (auto reason = policy::admit(policy, request.capability, request.agent, request.user)) {
    return {{std::move(*reason)}};
  }
  const policy::Capability& capability = *policy.find(request.capability);
  if (auto reasons = policy::check_args(capability, request.args); !reasons.empty()) {
    return {std::move(reasons)};
  }
  const std::string claim = request.resource;
  if (evaluator > 1) request.fill_defaults(capability);
  Screening screening{.target = policy::target_of(capability, request.args, request.user)};
  auto reason = policy::check_target(capability, screening.target, claim);
  screening.claim_fits = !reason;
  if (reason && !(waive_claim && screening.target)) return {{std::move(*reason)}};
  if (evaluator > 1) request.resource = screening.target.value().claim;
  auto [denial, demands] = policy::ask_writ(capability, request.writ.get(), request.args);
  if (denial) return {{std::move(*denial)}};
  screening.of_writ = std::move(demands);
  return screening;
}

Ruling rule_on(const policy::Capability& capability, const policy::Inputs& inputs,
               const std::function<Decimal(const policy::Demand&)>& total_of) {
  Ruling ruling{.assessment = policy::assess(capability, inputs)};
  for (const policy::Demand& demand : ruling.assessment.demands) {
    ruling.totals.push_back(total_of(demand));
  }
  ruling.verdict = policy::judge(capability, ruling.assessment, ruling.totals);
  return ruling;
}

policy::Answer logged_answer(const records::Decision& decision) {
  if (decision.outcome == records::Kind::denied) return policy::Answer::deny;
  const bool asked =
      decision.outcome == records::Kind::needs_approval || !decision.approvals.empty();
  return asked ? policy::Answer::approval : policy::Answer::allow;
}

bool is_denied_by_state(const records::Decision& decision) {
  if (decision.outcome != records::Kind::denied || decision.reasons.size() != 1) return false;
  const auto& [code, rule] = decision.reasons[0];
  if (code == "limit") {
    return rule == "max_waiting" || rule == "max_waiting_per_user" ||
           rule == "max_waiting_per_resource";
  }
  return code == "paused" || code == "refused" || code == "duplicate" || code == "lapsed" ||
         code == "no_tenant" || code == "writ";
}

SecondRuling decide_again(const policy::Policy& policy, const records::Record& record,
                          records::LoggedRequest& request) {
  const auto& decision = std::get<records::Decision>(record.body);
  const std::int64_t evaluator = evaluator_of(decision);
  const bool may_be_open =
      evaluator > 1 && record.after && !has_cause(decision, "resource_mismatch");
  SecondRuling again{.screening = screen(policy, request, evaluator, may_be_open)};
  policy::Verdict& verdict = again.verdict;
  verdict.reasons = again.screening.reasons;
  if (verdict.reasons.empty() && request.evidence.totals) {
    static_cast<Ruling&>(again) = rule_on_evidence(policy, decision, request);
  }
  if (is_denied_by_state(decision)) {
    // The policy had no last word on it, so there is nothing to differ from.
    verdict = {policy::Answer::deny, records::reasons_of(record)};
    again.agreement = Agreement::same;
    return again;
  }

  const auto otherwise = verdict.otherwise
                             ? std::optional(static_cast<records::Otherwise>(*verdict.otherwise))
                             : std::nullopt;
  // It denies for no reason when the evidence has no totals to go on with.
  const bool answered = verdict.answer != policy::Answer::deny || !verdict.reasons.empty();
  if (answered && verdict.answer == logged_answer(decision) &&
      records::causes_of(verdict.reasons) == decision.reasons &&
      (evaluator == 1 || otherwise == decision.otherwise)) {
    again.agreement = Agreement::same;
  } else if (evaluator > policy::kEvaluatorVersion) {
    again.agreement = Agreement::newer_evaluator;
  } else if (evaluator < policy::kEvaluatorVersion &&
             (answered || decision.outcome == records::Kind::denied) &&
             follows_from_fixes(decision, request, verdict)) {
    again.agreement = Agreement::older_evaluator;
  }
  return again;
}

}  // namespace wg::audit
