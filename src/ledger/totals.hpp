#pragma once

#include <map>
#include <mutex>

#include "ledger/counters.hpp"
#include "ledger/view.hpp"
#include "policy/judge.hpp"

// A counter's total, as a transaction may rely on it.
//
// In a shared store many hosts charge one counter at once, so a decision must not depend on its
// exact total. Instead the commit checks a bound on all that the counter was ever charged. The
// total is that, less what no longer counts, and what no longer counts only ever grows. So an old
// figure for it is safe, and a request that is well within its limit needs no reading at all.
namespace wg::ledger {

// For each counter and window, a lower bound of what no longer counts. Safe in any thread.
class ExpiredAmounts {
 public:
  Sum find(const std::string& key, std::optional<Time> since, Time restored_at);
  void note(const std::string& key, std::optional<Time> since, Time restored_at, const Sum& amount);

 private:
  struct Known {
    std::optional<Time> since;
    Time restored_at;  // a store that went back in time has forgotten some of it
    Sum amount;
  };
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

// A total of the reading's counter that is on the same side of `most` as the true one will be when
// the transaction commits. In a local store it is the true one. Throws NotChained.
Sum bounded_total(Writer& writer, const Reading& reading, const policy::Window& window,
                  const Sum& most);
// The true total, which the commit then requires to be unchanged. Throws NotChained.
Sum exact_total(Writer& writer, const CounterName& counter, std::optional<Time> since);

// A value of the number row that is on the same side of `most` as the true one will be.
Sum bounded_number(Writer& writer, const std::string& key, const Sum& most);

// Whether the number row is below `limit`, which the commit then requires to be still so.
inline bool is_below(Writer& writer, const std::string& key, std::int64_t limit) {
  return bounded_number(writer, key, Sum(limit - 1)) < Sum(limit);
}

}  // namespace wg::ledger
