#include "gate/counters.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "crypto/hash.hpp"

namespace wg::gate {
namespace {

// Each entry of a series is a row that holds the sum of the entries before it.
struct Series {
  Decimal total;
  Time first;
  Time last;  // the epoch while it is empty
  static void fields(auto& s, auto&& f) { f(s.total, s.first, s.last); }
};

struct CounterRow {
  Series charged;
  Series released;
  static void fields(auto& s, auto&& f) { f(s.charged, s.released); }
};

Decimal exact_sum(const Decimal& a, const Decimal& b) {
  const auto sum = a.plus(b);
  if (!sum) fail(Fault::refused, "a limit's total would need more than 38 digits");
  return *sum;
}

std::string time_key(Time time) { return big_endian(time.time_since_epoch().count()); }

Decimal series_total(store::Reader& rows, const std::string& prefix, const Series& series,
                     std::optional<Time> since) {
  if (!since || series.first > *since) return series.total;
  if (series.last <= *since) return {};
  const auto oldest =
      rows.range(prefix + time_key(*since + Duration(1)), store::prefix_end(prefix), 1);
  if (oldest.empty()) fail(Fault::store, "a limit's counter in the store has lost a row");
  return exact_sum(series.total, -unpack<Decimal>(oldest[0].value));
}

void extend(Series& series, const Decimal& amount, Time time) {
  series.total = exact_sum(series.total, amount);
  series.first = series.last == Time() ? time : std::min(series.first, time);
  series.last = std::max(series.last, time);
}

}  // namespace

CounterName counter_name(const crypto::Secret& secret, const policy::Demand& demand) {
  return {secret.tag({"scope", demand.scope}),
          *FixedBytes<8>::from(crypto::sha256(demand.limit->counter).view().substr(0, 8))};
}

Decimal counter_total(store::Reader& rows, const CounterName& counter, std::optional<Time> since) {
  const std::string key = row_key::counter(counter);
  const auto row = get_row<CounterRow>(rows, key);
  return exact_sum(series_total(rows, key + '+', row.charged, since),
                   -series_total(rows, key + '-', row.released, since));
}

void charge_counter(store::Draft& rows, const Charge& charge, Time time, std::uint64_t record) {
  const std::string key = row_key::counter(charge.counter);
  auto row = get_row<CounterRow>(rows, key);
  // No lookup ever lands on the first charge, and most counters never have a second.
  if (row.charged.last != Time()) {
    rows.put(key + '+' + time_key(time) + big_endian(record), pack(row.charged.total));
  }
  extend(row.charged, charge.amount, time);
  rows.put(key, pack(row));
}

void release_charge(store::Draft& rows, const Charge& charge, Time time, std::uint64_t record) {
  const std::string key = row_key::counter(charge.counter);
  const std::string prefix = key + '-';
  const std::string place = time_key(time) + big_endian(record);
  auto row = get_row<CounterRow>(rows, key);
  // Writes fail out of order, so this entry may go before a few others, whose sums then rise.
  std::optional<Decimal> before;
  rows.each(
      prefix,
      [&](const store::Row& later) {
        const auto sum = unpack<Decimal>(later.value);
        if (!before) before = sum;
        rows.put(later.key, pack(exact_sum(sum, charge.amount)));
        return true;
      },
      place);
  rows.put(prefix + place, pack(before.value_or(row.released.total)));
  extend(row.released, charge.amount, time);
  rows.put(key, pack(row));
}

}  // namespace wg::gate
