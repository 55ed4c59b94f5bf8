#pragma once

#include <variant>

#include "records/gate_bodies.hpp"
#include "records/request_bodies.hpp"

// Every kind of record. docs/log-format.md is the specification. Every record of log format 1 is
// also one of format 2.
namespace wg::records {

using Body = std::variant<Decision, Result, Approval, Closure, Doubt, Attempt, Fence, Carry,
                          Receipt, Resolution, Entered, Init, Upgrade, KeyChange, Activation,
                          ClockMend, Recount, Pause, Unpause, Restore, StorageTrust, Summary,
                          Erasure, Archive, SandboxRun, WritRevocation, OwnersChange>;

}  // namespace wg::records
