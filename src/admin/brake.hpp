#pragma once

#include "ledger/ledger.hpp"

// Pausing, and the state of the gate as a whole. `by` names the operator, for the log.
namespace wg::admin {

// An empty `capability` means the whole gate. Both return
// {"paused", "paused_capabilities", "restored"}.
json::Value pause(ledger::Ledger& ledger, std::string_view capability, std::string_view by);
// After a restore the gate stays paused until its operator says that it is `reconciled`.
json::Value unpause(ledger::Ledger& ledger, std::string_view capability, bool reconciled,
                    std::string_view by);
// How long it is until a restore no longer makes the gate reject a fresh envelope.
Duration wait_after_restore(ledger::Ledger& ledger);

// States whether the server's storage is durable although it has fsync off.
json::Value trust_storage(ledger::Ledger& ledger, bool durable, std::string_view by);

// {"gate", "audience", "log_key", "size", "policy", "tenants", "time"} and the state of the brake.
json::Value gate_info(ledger::Ledger& ledger);

}  // namespace wg::admin
