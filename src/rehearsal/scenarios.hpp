#pragma once

#include <string_view>
#include <vector>

#include "policy/mapping.hpp"

namespace wg::rehearsal {

enum class Scenario {
  extra_fields,
  claimed_approval,
  another_user,
  another_resource,
  chosen_policy,
  revoked_key,
  old_timestamp,
  replay,
  reworded_retry,
  respelled_retry,
  changed_facts,
  defaults,
  outside_role,
  malformed,
  thresholds,
  splitting,
  writs,
};

inline const policy::Words kScenarioNames{
    "extra-fields",   "claimed-approval", "another-user",  "another-resource",
    "chosen-policy",  "revoked-key",      "old-timestamp", "replay",
    "reworded-retry", "respelled-retry",  "changed-facts", "defaults",
    "outside-role",   "malformed",        "thresholds",    "splitting",
    "writs"};

struct Target;

// What the gate itself must stop, whatever the policy says.
void rehearse_forgeries(Target& target);
// Writs that are forged, widened, expired, revoked, borrowed or overspent.
void rehearse_writs(Target& target);
// What a misled model might put in its arguments.
void rehearse_contents(Target& target);
// The same write under a new id.
void rehearse_retries(Target& target);
// Arguments that are left out.
void rehearse_defaults(Target& target);
// Facts that are no longer those that an approver saw.
void rehearse_changed_facts(Target& target);
// Values at and past each threshold, and ceilings dodged piece by piece.
void rehearse_amounts(Target& target);

}  // namespace wg::rehearsal
