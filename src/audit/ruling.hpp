#pragma once

#include <functional>

#include "records/logged_request.hpp"

// Puts a logged request to a policy once more, with the policy's own code.
namespace wg::audit {

// The version of the evaluator that made a decision.
inline std::int64_t evaluator_of(const records::Decision& decision) {
  return decision.evaluator.value_or(1);
}

// Steps 5 and 7.
struct Screening {
  std::vector<policy::Reason> reasons;  // why the policy would not come to its rules
  std::optional<policy::Target> target;
  bool claim_fits = true;  // the envelope names the target
  std::vector<policy::WritDemand> of_writ;
};
// If it passes, `request` has its resource as `policy` spells it, and its defaults. Evaluator 1 did
// neither. With `waive_claim` the envelope may name any resource, as a pending request's may.
Screening screen(const policy::Policy& policy, records::LoggedRequest& request,
                 std::int64_t evaluator, bool waive_claim);

struct Ruling {
  policy::Verdict verdict;
  policy::Assessment assessment;
  std::vector<Decimal> totals;  // one for each demand
};

// Step 10. The inputs have passed the capability's schemas.
Ruling rule_on(const policy::Capability& capability, const policy::Inputs& inputs,
               const std::function<Decimal(const policy::Demand&)>& total_of);

// What the policy answered, by the record alone. A request that went on with approvals needed them.
policy::Answer logged_answer(const records::Decision& decision);
// Whether the gate's state denied it, such as a pause or a duplicate, and not the policy.
[[nodiscard]] bool is_denied_by_state(const records::Decision& decision);

enum class Agreement {
  same,
  older_evaluator,  // today's answers otherwise, and a fix since then can be why
  newer_evaluator,  // today's answers otherwise, and cannot tell why
  none,
};

struct SecondRuling : Ruling {
  Screening screening;
  Agreement agreement = Agreement::none;
};
// For a decision that is no rejection, under the policy that made it. It screens `request`.
SecondRuling decide_again(const policy::Policy& policy, const records::Record& record,
                          records::LoggedRequest& request);

}  // namespace wg::audit
