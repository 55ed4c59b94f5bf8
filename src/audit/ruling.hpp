#pragma once

#include <functional>

#include "envelope/request.hpp"
#include "gate/record.hpp"
#include "policy/judge.hpp"

// Puts a logged request to a policy once more, with the policy's own code.
namespace wg::audit {

// A request as its decision's evidence has it. It borrows the record, which must have evidence.
struct Petition {
  explicit Petition(const gate::Record& decision);

  // Steps 5 and 7: why `policy` would not come to its rules. Empty if it would.
  [[nodiscard]] std::vector<policy::Reason> screen(const policy::Policy& policy) const;

  envelope::Request claims;
  std::optional<policy::User> user;
  const json::Value* facts;  // null if it was refused before the host loaded any
  Time now;
};

struct Ruling {
  policy::Verdict verdict;
  std::vector<policy::Demand> demands;
  std::vector<Decimal> totals;  // one for each demand
};

using TotalReader = std::function<Decimal(const policy::Demand&)>;
TotalReader logged_totals(const gate::Record& decision);

// Step 10. `facts` have passed the capability's schema.
Ruling rule_on(const policy::Capability& capability, const Petition& petition,
               const json::Value& facts, const TotalReader& total_of);

// What the policy answered, by the record alone. A request that went on with approvals needed them.
policy::Answer logged_answer(const json::Value& decision);
// Whether the gate's state denied it, such as a pause or a duplicate, and not the policy.
[[nodiscard]] bool is_denied_by_state(const json::Value& decision);

struct SecondRuling : Ruling {
  bool same = false;  // as the record says
};
// For a decision that is no rejection, under the policy that made it.
SecondRuling decide_again(const policy::Policy& policy, const gate::Record& decision,
                          const Petition& petition);

}  // namespace wg::audit
