#pragma once

#include "gate/ledger.hpp"

// Versions of the policy, and the brake. `by` names the operator, for the log.
namespace wg::gate {

struct Activation {
  std::string by;
  bool reset_counts = false;      // though a limit would start again from nothing
  bool rename_resources = false;  // though a running write holds a resource by its old name
  bool dry_run = false;
};

// Both return {"policy", "digest", "previous", "changes", "activated"}.
json::Value activate_policy(Gate& gate, const policy::Policy& policy, const Activation& how);
// Makes an earlier version of the active policy active again.
json::Value roll_back_policy(Gate& gate, std::int64_t version, const Activation& how);

// {"active", "history": [{"policy", "digest", "time", "by", "index", "rollback", "changes"}]},
// oldest first.
json::Value policy_history(Gate& gate);

// An empty `capability` means the whole gate. Both return
// {"paused", "paused_capabilities", "restored"}.
json::Value pause(Gate& gate, std::string_view capability, std::string_view by);
// After a restore the gate stays paused until its operator says that it is `reconciled`.
json::Value unpause(Gate& gate, std::string_view capability, bool reconciled, std::string_view by);

// {"gate", "audience", "log_key", "size", "policy"} and the state of the brake.
json::Value gate_info(Gate& gate);

}  // namespace wg::gate
