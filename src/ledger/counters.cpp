#include "ledger/counters.hpp"

#include <algorithm>

namespace wg::ledger {
namespace {

std::string time_key(Time time) { return big_endian(time.time_since_epoch().count()); }

void widen(TimeSpan& span, Time time, bool is_first) {
  span = is_first ? TimeSpan{time, time}
                  : TimeSpan{std::min(span.earliest, time), std::max(span.latest, time)};
}

}  // namespace

std::string charged_key(const CounterName& counter) { return row_key::counter(counter) + '#'; }
std::string released_key(const CounterName& counter) { return row_key::counter(counter) + '$'; }

void commit_charge(store::Draft& rows, const Charge& charge) {
  if (charge.counter.kind == kWritKind) {
    if (charge.amount.sign() != 0) rows.add(charged_key(charge.counter), charge.amount);
    return;
  }
  if (charge.amount.sign() > 0) rows.add(charged_key(charge.counter), charge.amount);
  if (charge.amount.sign() < 0) rows.add(released_key(charge.counter), -charge.amount);
}

void file_charge(store::Draft& rows, const Charge& charge, Time time) {
  const int sign = charge.amount.sign();
  if (sign == 0 || charge.counter.kind == kWritKind) return;
  const std::string key = row_key::counter(charge.counter);
  auto row = get_row<FiledCounter::Row>(rows, key);
  if (sign > 0) row.charged += charge.amount;
  if (sign < 0) row.released += -charge.amount;

  if (sign > 0 && time >= row.times.latest) {
    // No lookup ever lands on the first entry, and most counters never have a second.
    if (row.entries > 0) {
      rows.put(key + '+' + time_key(time) + big_endian(row.entries), pack(row.in_series));
    }
    widen(row.times, time, row.entries++ == 0);
    row.in_series += charge.amount;
  } else {
    widen(row.other_times, time, row.others.nodes == 0);
    row.others.add(rows, key + '-', time, charge.amount);
  }
  rows.put(key, pack(row));
}

FiledCounter::FiledCounter(store::Reader& rows, const CounterName& counter)
    : rows_(rows), key_(row_key::counter(counter)), row_(get_row<Row>(rows, key_)) {}

std::optional<std::pair<std::string, std::string>> FiledCounter::lookup(
    std::optional<Time> since) const {
  if (!since || row_.times.earliest > *since || row_.times.latest <= *since) return std::nullopt;
  return std::pair(key_ + '+' + time_key(*since + Duration(1)), store::prefix_end(key_ + '+'));
}

Sum FiledCounter::total(std::optional<Time> since) const {
  if (!since) return row_.charged - row_.released;
  Sum total = row_.times.latest > *since ? row_.in_series : Sum();
  if (const auto range = lookup(since)) {
    const auto oldest = rows_.range(range->first, range->second, 1);
    if (oldest.empty()) fail(Fault::store, "a limit's counter in the store has lost a row");
    total = total - unpack<Sum>(oldest[0].value);
  }
  if (row_.others.nodes == 0 || row_.other_times.latest <= *since) return total;
  if (row_.other_times.earliest > *since) {
    return total + (row_.charged - row_.released - row_.in_series);
  }
  return total + row_.others.after(rows_, key_ + '-', *since);
}

}  // namespace wg::ledger
