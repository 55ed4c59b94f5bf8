#pragma once

#include "policy/judge.hpp"
#include "policy/mapping.hpp"

// The words of a policy file. docs/policy.schema.json has the same, and a test holds it to them.
namespace wg::policy::keys {

inline const Words kPolicy{"policy",    "version",      "description",
                           "constants", "capabilities", "$schema"};
inline const Words kCapability{
    "description", "effect",   "mode",          "reversible", "accept_risk", "agents",  "roles",
    "unattended",  "resource", "args",          "facts",      "public",      "subject", "same_when",
    "executor",    "lease",    "repeat_window", "rules",      "limits",      "approval"};
inline const Words kWriteOnly{"mode",     "reversible", "accept_risk",  "same_when",
                              "executor", "lease",      "repeat_window"};
inline const Words kRule{"id", "allow", "approval", "deny", "message"};
inline const Words kLimit{"id", "per", "sum", "max", "window", "over", "message"};
inline const Words kApproval{"roles", "count", "expires", "max_waiting"};

// In the order of Effect, Mode and Answer.
inline const Words kEffects{"read", "write"};
inline const Words kModes{"read_only", "propose", "auto"};
inline const Words kAnswers{"allow", "approval", "deny"};
inline const Words kOver{"deny", "approval"};

inline std::string_view word(Effect effect) { return kEffects[static_cast<std::size_t>(effect)]; }
inline std::string_view word(Mode mode) { return kModes[static_cast<std::size_t>(mode)]; }
inline std::string_view word(Answer answer) { return kAnswers[static_cast<std::size_t>(answer)]; }

}  // namespace wg::policy::keys
