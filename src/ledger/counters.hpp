#pragma once

#include "ledger/sum_tree.hpp"

// Exact totals over any window, at a cost that does not depend on what the window holds.
//
// When a record is committed, its amounts are added to two number rows: all that the counter was
// ever charged, and all that was ever given back. Many hosts can do that at once. When the record
// is chained, the amounts are filed by time: charges in a series of running sums, and whatever
// comes out of order, such as the release of an earlier charge, in a SumTree.
namespace wg::ledger {

// A writ's counter has no window, so it is just one number row, under `charged_key`.
inline constexpr FixedBytes<8> kWritKind{{'w', 'r', 'i', 't'}};

std::string charged_key(const CounterName& counter);
std::string released_key(const CounterName& counter);

// An amount to file under a time. A negative one gives an earlier charge back.
struct Posting {
  Charge charge;
  std::optional<Time> time;  // none for the time under which its request's charges count
  static void fields(auto& s, auto&& f) { f(s.charge, s.time); }
};

void commit_charge(store::Draft& rows, const Charge& charge);
void file_charge(store::Draft& rows, const Charge& charge, Time time);

// A counter as far as the log is chained.
class FiledCounter {
 public:
  FiledCounter(store::Reader& rows, const CounterName& counter);

  // What was charged after `since`, or ever, and not given back.
  [[nodiscard]] Sum total(std::optional<Time> since) const;
  // The range of rows whose first `total` will read, if it needs one.
  [[nodiscard]] std::optional<std::pair<std::string, std::string>> lookup(
      std::optional<Time> since) const;
  [[nodiscard]] const Sum& charged() const { return row_.charged; }
  [[nodiscard]] const Sum& released() const { return row_.released; }

 private:
  friend void file_charge(store::Draft& rows, const Charge& charge, Time time);

  struct Row {
    Sum charged;
    Sum released;
    // The series. Each entry after the first is a row that holds the sum of those before it.
    std::uint64_t entries = 0;
    Sum in_series;
    TimeSpan times;
    SumTree others;
    TimeSpan other_times;
    static void fields(auto& s, auto&& f) {
      f(s.charged, s.released, s.entries, s.in_series, s.times, s.others, s.other_times);
    }
  };

  store::Reader& rows_;
  std::string key_;
  Row row_;
};

}  // namespace wg::ledger
