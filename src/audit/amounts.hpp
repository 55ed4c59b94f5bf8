#pragma once

#include <map>
#include <set>

#include "audit/walk.hpp"

// What the requests of one capability added to its limits, for a report.
namespace wg::audit {

// The usual and the largest of some numbers.
class Spread {
 public:
  void add(const Decimal& value) {
    ++counts_[value];
    ++size_;
  }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // {"median", "p95", "max"}, each one of the numbers. There must be some.
  [[nodiscard]] json::Object to_json() const;

 private:
  std::map<Decimal, std::uint64_t> counts_;
  std::uint64_t size_ = 0;
};

class Amounts {
 public:
  // A request that ran, with what the policy of that day charged for it. `active` must outlast
  // this.
  void add(const ledger::ActivePolicy& active, const policy::Capability& capability,
           const std::vector<records::Charge>& charges, Time time);
  // Where no limit has a `sum`, the numbers among the arguments stand in.
  [[nodiscard]] static bool has_sum(const policy::Policy& policy,
                                    const policy::Capability& capability);
  void add_arguments(const policy::Capability& capability, const json::Value& args, Time time);

  // As writgate.h describes "amounts".
  [[nodiscard]] json::Array to_json();

 private:
  // One amount, under the keys of one `per`.
  struct Meter {
    std::set<std::string> limits;
    Sum total;
    Spread requests;
    Spread days;
    std::map<std::chrono::sys_days, std::map<Tag, Sum>> open_days;

    void add(const std::vector<std::pair<Tag, Decimal>>& parts, Time time);
    void close_first_day();
  };
  struct Reading {
    FixedBytes<8> kind;
    Meter* meter;
  };

  // By the canonical JSON of {"sum", "each", "per"}.
  std::map<std::string, Meter> meters_;
  std::map<const ledger::ActivePolicy*, std::vector<Reading>> readings_;
};

}  // namespace wg::audit
