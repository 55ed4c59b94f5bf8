#pragma once

#include "requests/outcome.hpp"

// Ends pending requests that no envelope ends: by lapse, by revocation or by cancelling.
namespace wg::requests {

// A request past its deadline reads as lapsed at once. This gives each its record.
void record_lapses(Ledger& ledger);
[[nodiscard]] bool has_lapses(const View& view);

// Denies the pending requests whose key or writ is revoked. Returns how many.
std::size_t close_revoked_requests(Writer& writer);

// Each ends a request that has not started, for good, and gives its outcome. For one that has, it
// throws Fault::refused. An operator cancels any request, and an agent its own.
Outcome cancel(Ledger& ledger, std::string_view request, std::string_view note,
               std::string_view by);
Outcome cancel_signed(Ledger& ledger, std::string_view cancellation);
// The same within a write, for a caller that has checked who says so.
void record_cancellation(Writer& writer, const Tag& name, const RequestRow& row,
                         const records::Closure& closure,
                         const records::Closure::Evidence& evidence,
                         std::optional<std::string> labels = {});
// Needs no gate.
std::string sign_cancellation(const crypto::Signer& agent_key, std::string_view request, Time now);

}  // namespace wg::requests
