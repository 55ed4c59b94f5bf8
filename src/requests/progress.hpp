#pragma once

#include "requests/outcome.hpp"

namespace wg::requests {

// How far a pending request is from starting, by the active policy and the facts that were logged.
// It borrows its arguments.
class Progress {
 public:
  Progress(const View& view, const Tag& name, const RequestRow& row);

  [[nodiscard]] const std::optional<approvals::Round>& round() const { return round_; }
  // Who must approve it. Empty if nobody was asked, or the active policy names nobody.
  [[nodiscard]] const std::vector<policy::Requirement>& requirements() const { return wanted_; }
  // Whether it waits for no person.
  [[nodiscard]] bool is_approved() const;
  // What would keep it from starting now. Finding when a limit clears takes many reads.
  [[nodiscard]] std::optional<Hold> hold(bool with_time) const;
  // Whether `resume` would move it.
  [[nodiscard]] bool is_ready() const;

  struct Total {
    policy::Demand demand;
    ledger::CounterName counter;
    Decimal total;  // now, without the request's own charge
  };
  // Empty if the logged facts do not fit the active policy.
  [[nodiscard]] std::vector<Total> totals() const;

 private:
  const View& view_;
  const Tag& name_;
  const RequestRow& row_;
  std::shared_ptr<const ledger::ActivePolicy> active_;
  const policy::Capability* capability_;  // null if the active policy lacks it
  std::optional<approvals::Round> round_;
  std::vector<policy::Requirement> wanted_;
};

// The part of a counter's total since `since` that is the request's own earlier charge.
Decimal own_charge(const View& view, const Tag& name, const RequestRow& row,
                   const ledger::CounterName& counter, std::optional<Time> since);

// The first moment at which the demand fits, if nothing more is charged. None if it never will.
std::optional<Time> clears_at(const View& view, const policy::Demand& demand,
                              const ledger::CounterName& counter);

// Whether a write in doubt may be handed out again now, as `idempotent_for` allows.
[[nodiscard]] bool may_attempt_again(const View& view, const RequestRow& row,
                                     const policy::Capability* capability);

// A request in doubt that holds one of the resources, other than `self`.
std::optional<Tag> doubt_holding(const View& view, const std::vector<Tag>& resources,
                                 const Tag& self);

}  // namespace wg::requests
