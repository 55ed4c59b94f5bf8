#include "requests/progress.hpp"

#include "ledger/done_counters.hpp"

namespace wg::requests {

Progress::Progress(const View& view, const Tag& name, const RequestRow& row)
    : view_(view),
      name_(name),
      row_(row),
      active_(view.active(view.control())),
      capability_(active_->policy->find(row.open->capability)),
      round_(approvals::Round::of(view, name, row)) {
  if (round_ && capability_ != nullptr) {
    wanted_ = policy::requirements_of(*capability_, reasons_of(round_->asked()));
  }
}

bool Progress::is_approved() const {
  return !round_ || wanted_.empty() || !round_->meeting(wanted_).empty();
}

bool Progress::is_ready() const {
  if (row_.is_overdue(view_.now)) return false;
  if (row_.state == State::queued || is_approved()) return !hold(false);
  const bool lacks_tenant = active_->policy->tenants && !row_.tenant;
  return (round_->is_outdated() || lacks_tenant) && !hold(false);
}

std::vector<Progress::Total> Progress::totals() const {
  if (capability_ == nullptr) return {};
  const ledger::RequestRecords known = view_.records_of(name_, row_);
  auto logged = records::LoggedRequest::of(view_.record(known.decided));
  if (!logged || !policy::check_args(*capability_, logged->args).empty()) return {};
  try {
    logged->facts = policy::conform_facts(*capability_, logged->facts, Origin::stored);
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return {};
  }
  logged->fill_defaults(*capability_);
  logged->now = view_.now;

  std::vector<Total> totals;
  for (policy::Demand& demand :
       policy::assess(*capability_, logged->inputs(*active_->policy)).demands) {
    const auto counter = active_->counter_name(view_.secret(), demand.limit->counter, demand.scope);
    const auto since = demand.limit->window.since(view_.now);
    const Sum total = ledger::FiledCounter(view_.chained, counter).total(since) -
                      own_charge(view_, name_, row_, counter, since);
    totals.push_back({std::move(demand), counter, total.rounded_up()});
  }
  return totals;
}

std::optional<Hold> Progress::hold(bool with_time) const {
  if (view_.control().is_paused(row_.open->capability)) return Hold{"paused"};
  if (const auto doubt = doubt_holding(view_, row_.open->resources(), name_)) {
    return Hold{request_name(*doubt)};
  }
  if (capability_ == nullptr || capability_->mode == policy::Mode::observe) return std::nullopt;

  std::optional<Hold> longest;
  for (const auto& [demand, counter, total] : totals()) {
    if (demand.limit->asks_approval || !policy::is_over(demand, total)) continue;
    // One that can never clear is no hold: resuming the request will end it.
    if (!demand.limit->window.since(view_.now) || demand.amount > demand.max) return std::nullopt;
    const Hold hold{demand.limit->id, with_time ? clears_at(view_, demand, counter) : std::nullopt};
    if (!longest || hold.until > longest->until) longest = hold;
  }
  return longest;
}

Decimal own_charge(const View& view, const Tag& name, const RequestRow& row,
                   const ledger::CounterName& counter, std::optional<Time> since) {
  if (!row.is_pending() || !row.counted || ledger::counts_when_done(counter)) return {};
  for (const ledger::Charge& charge : row.open->charges) {
    if (charge.counter != counter) continue;
    return !since || view.records_of(name, row).charged > *since ? charge.amount : Decimal();
  }
  return {};
}

std::optional<Time> clears_at(const View& view, const policy::Demand& demand,
                              const ledger::CounterName& counter) {
  const policy::Window& window = demand.limit->window;
  const auto last = window.end(view.now);
  if (!last || demand.amount > demand.max) return std::nullopt;
  if (window.kind != policy::Window::Kind::sliding) return last;

  const ledger::FiledCounter filed(view.chained, counter);
  Time early = view.now;
  Time late = *last;
  while (late - early > std::chrono::milliseconds(500)) {
    const Time middle = early + (late - early) / 2;
    (filed.total(window.since(middle)) + demand.amount > demand.max ? early : late) = middle;
  }
  return late;
}

bool may_attempt_again(const View& view, const RequestRow& row,
                       const policy::Capability* capability) {
  if (row.state != State::running || !row.is_overdue(view.now) || !row.open->started) return false;
  if (row.open->marked) return false;  // its database says what happened
  if (ledger::is_revoked(view.rows, *row.open)) return false;
  // The whole attempt must fall within the time for which the provider keeps the key.
  return capability != nullptr && capability->idempotent_for &&
         capability->mode != policy::Mode::read_only &&
         view.now + capability->lease <= *row.open->started + *capability->idempotent_for;
}

std::optional<Tag> doubt_holding(const View& view, const std::vector<Tag>& resources,
                                 const Tag& self) {
  for (const Tag& resource : resources) {
    for (const Tag& holder :
         get_row<ledger::ResourceRow>(view.rows, row_key::resource(resource)).holders) {
      if (holder != self && require_request(view.rows, holder).is_overdue(view.now)) return holder;
    }
  }
  return std::nullopt;
}

}  // namespace wg::requests
