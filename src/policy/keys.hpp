#pragma once

#include "policy/judge.hpp"
#include "policy/mapping.hpp"

// The words of a policy file. docs/policy.schema.json has the same, and a test holds it to them.
namespace wg::policy::keys {

inline const Words kPolicy{"policy",  "version", "description",  "constants",
                           "schemas", "tenants", "capabilities", "$schema"};
inline const Words kCapability{
    "description", "effect",     "mode",     "reversible", "accept_risk",   "agents",
    "roles",       "unattended", "resource", "args",       "facts",         "public",
    "subject",     "same_when",  "executor", "lease",      "repeat_window", "rules",
    "limits",      "approval",   "history",  "overwrites", "volatile",      "idempotent_for",
    "writ",        "card"};
inline const Words kWriteOnly{"mode",  "reversible",    "accept_risk", "same_when",     "executor",
                              "lease", "repeat_window", "overwrites",  "idempotent_for"};
inline const Words kRule{"id", "allow", "approval", "deny", "message", "by"};
inline const Words kLimit{"id",      "per",    "sum",  "max",  "window", "over",
                          "message", "budget", "zone", "each", "by"};
inline const Words kApproval{
    "roles", "count", "expires", "max_waiting", "max_waiting_per_user", "max_waiting_per_resource"};
inline const Words kCard{"title", "amount", "currency", "changes"};
inline const Words kCardChange{"each", "name", "old", "new"};
inline const Words kBy{"roles", "count"};
inline const Words kHistory{"of", "same", "within", "zone"};

// In the order of Effect, Mode and Answer.
inline const Words kEffects{"read", "write"};
inline const Words kModes{"read_only", "propose", "auto", "observe"};
inline const Words kAnswers{"allow", "approval", "deny"};
inline const Words kOver{"deny", "approval"};
inline const Words kWrit{"optional", "required"};
inline const Words kSame{"agent", "user", "resource", "writ"};

inline std::string_view word(Effect effect) { return kEffects[static_cast<std::size_t>(effect)]; }
inline std::string_view word(Mode mode) { return kModes[static_cast<std::size_t>(mode)]; }
inline std::string_view word(Answer answer) { return kAnswers[static_cast<std::size_t>(answer)]; }

// The first reason of each verdict in the modes read_only and observe.
Reason trial_reason(Mode mode, Answer otherwise);

}  // namespace wg::policy::keys
