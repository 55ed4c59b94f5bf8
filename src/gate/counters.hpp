#pragma once

#include "crypto/secret.hpp"
#include "gate/rows.hpp"
#include "policy/judge.hpp"

// Exact sliding windows whose cost does not depend on what they hold. A counter is two series of
// running sums, of what was charged and of what was given back, both by the time of the charge.
// A window's total is then a lookup in each, for a window of any length.
namespace wg::gate {

CounterName counter_name(const crypto::Secret& secret, const policy::Demand& demand);

// What was charged after `since`, or ever, and not given back.
Decimal counter_total(store::Reader& rows, const CounterName& counter, std::optional<Time> since);

// The same over a limit's window, which ends at `now`.
inline Decimal limit_total(store::Reader& rows, const CounterName& counter,
                           const policy::Limit& limit, Time now) {
  return counter_total(rows, counter,
                       limit.window ? std::optional(now - *limit.window) : std::nullopt);
}

// `time` and `record` are those of the charge, and never fall from one charge to the next.
void charge_counter(store::Draft& rows, const Charge& charge, Time time, std::uint64_t record);
// A negative amount counts a charge again that was given back.
void release_charge(store::Draft& rows, const Charge& charge, Time time, std::uint64_t record);

}  // namespace wg::gate
