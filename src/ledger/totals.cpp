#include "ledger/totals.hpp"

#include "ledger/done_counters.hpp"
#include "ledger/ledger.hpp"
#include "ledger/move.hpp"

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxExpiredAmounts = 20000;

// A counter in one snapshot of a shared store.
struct CounterSnapshot {
  CounterSnapshot(Ledger& ledger, const CounterName& counter, std::optional<Time> since) {
    const auto rows = ledger.store().read();
    rows->prefetch({std::string(row_key::kHead), row_key::counter(counter), charged_key(counter),
                    released_key(counter)});
    const FiledCounter filed(*rows, counter);
    charged = store::number_in(rows->get(charged_key(counter)));
    released = store::number_in(rows->get(released_key(counter)));
    expired = since ? filed.charged() - filed.total(since) : released;
    // A charge that is still in the queue will be filed at the floor or later, unless it is for a
    // write that has ended, which counts from when it started.
    is_exact = !since || (released == filed.released() &&
                          (charged == filed.charged() ||
                           (!counts_when_done(counter) && *since < read_head(*rows).floor)));
  }

  Sum charged;
  Sum released;
  Sum expired;  // a lower bound, unless `is_exact`
  bool is_exact = false;
};

}  // namespace

Sum ExpiredAmounts::find(const std::string& key, std::optional<Time> since, Time restored_at) {
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(key);
  if (found == known_.end()) return {};
  const Known& known = found->second;
  return known.since <= since && known.restored_at == restored_at ? known.amount : Sum();
}

void ExpiredAmounts::note(const std::string& key, std::optional<Time> since, Time restored_at,
                          const Sum& amount) {
  const std::lock_guard lock(mutex_);
  if (known_.size() >= kMaxExpiredAmounts) known_.erase(known_.begin());
  known_.insert_or_assign(key, Known{since, restored_at, amount});
}

Sum bounded_total(Writer& writer, const Reading& reading, const policy::Window& window,
                  const Sum& most) {
  store::Draft& draft = writer.draft;
  if (!draft.is_shared()) {
    return FiledCounter(draft, reading.counter).total(reading.since) - reading.own;
  }
  const std::string charged = charged_key(reading.counter);
  const std::string released = released_key(reading.counter);
  const std::string key = charged + window.text();
  const Time restored_at = writer.control().restored_at;
  ExpiredAmounts& known = writer.ledger.expired_amounts();

  Sum uncounted = known.find(key, reading.since, restored_at) + reading.own;
  if (const Sum guess = draft.number(charged) - uncounted; guess <= most) {
    draft.require_at_most(charged, most + uncounted);
    return std::max(guess, Sum());
  }

  const CounterSnapshot counter(writer.ledger, reading.counter, reading.since);
  // Without a window it is no older than the rows that it came from, which may not be durable yet.
  if (reading.since) known.note(key, reading.since, restored_at, counter.expired);
  // Other jobs of this commit may have come first.
  const Sum all_charged = counter.charged + draft.added_to(charged);
  const Sum just_released = draft.added_to(released);
  uncounted = counter.expired + reading.own;
  if (all_charged - uncounted <= most) {
    draft.require_at_most(charged, most + uncounted);
    draft.require_at_least(released, counter.released + just_released);
  } else if (counter.is_exact && just_released.sign() == 0) {
    draft.require_at_least(charged, all_charged);
    draft.require_at_most(released, counter.released);
  } else {
    throw NotChained();
  }
  return all_charged - uncounted;
}

Sum exact_total(Writer& writer, const CounterName& counter, std::optional<Time> since) {
  store::Draft& draft = writer.draft;
  if (!draft.is_shared()) return FiledCounter(draft, counter).total(since);
  const std::string charged = charged_key(counter);
  const std::string released = released_key(counter);
  if (draft.number(charged).sign() == 0) {
    draft.require_at_most(charged, Sum());
    return {};
  }
  const CounterSnapshot seen(writer.ledger, counter, since);
  if (!seen.is_exact || draft.added_to(released).sign() != 0 ||
      (since && counts_when_done(counter) && draft.added_to(charged).sign() != 0)) {
    throw NotChained();
  }
  const Sum all_charged = seen.charged + draft.added_to(charged);
  for (const auto& [key, value] : {std::pair(charged, all_charged), {released, seen.released}}) {
    draft.require_at_least(key, value);
    draft.require_at_most(key, value);
  }
  return all_charged - seen.expired;
}

Sum bounded_number(Writer& writer, const std::string& key, const Sum& most) {
  Sum number = writer.draft.number(key);
  number <= most ? writer.draft.require_at_most(key, most)
                 : writer.draft.require_at_least(key, number);
  return number;
}

}  // namespace wg::ledger
