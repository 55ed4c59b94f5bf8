#pragma once

#include "admin/changes.hpp"
#include "admin/translation.hpp"

// Versions of the policy. `by` names the operator, for the log.
namespace wg::admin {

struct Activation {
  std::string by;
  bool reset_counts = false;      // though the log cannot tell what some limit has counted
  bool rename_resources = false;  // though some running or recent write cannot be named anew
  bool dry_run = false;
  const records::Proof* proof = nullptr;  // once the owners have signed it
};

// Each returns {"policy", "digest", "previous", "changes", "activated"}. On a gate with owners, and
// with no proof, it only proposes the change, and adds what `propose` returns.
json::Value switch_policy(Ledger& ledger, const std::shared_ptr<const policy::Policy>& policy,
                          const Activation& how, bool rollback);
json::Value activate_policy(Ledger& ledger, const std::shared_ptr<const policy::Policy>& policy,
                            const Activation& how);
// Makes an earlier version of the active policy active again.
json::Value roll_back_policy(Ledger& ledger, std::int64_t version, const Activation& how);

// {"active", "history": [{"policy", "digest", "time", "by", "index", "rollback", "changes",
// "reset_counts", "signed_by"}]}, oldest first.
json::Value policy_history(Ledger& ledger);
// Any version that was active, by a label such as "shop@1".
std::shared_ptr<const policy::Policy> policy_version(Ledger& ledger, std::string_view label);

// Throws Fault::refused for gaps that `how` does not accept.
void check_gaps(const Gaps& gaps, const Activation& how);

}  // namespace wg::admin
