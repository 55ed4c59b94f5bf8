#pragma once

#include "audit/amounts.hpp"
#include "audit/whole_records.hpp"

// How long people took to answer, for a report.
namespace wg::audit {

[[nodiscard]] bool is_lapse(const records::Record& record);

// Follows the requests of one capability, from asking to the last answer that they need.
class Waits {
 public:
  void add(const ledger::View& view, WholeRecords& log, const records::Record& record);
  // As writgate.h describes "approvals".
  [[nodiscard]] json::Object to_json() const;

 private:
  struct Asked {
    Time since;
    std::uint64_t decision = 0;
    std::vector<std::uint64_t> approvals;
  };
  [[nodiscard]] static bool is_approved(const ledger::View& view, WholeRecords& log,
                                        const Asked& asked);

  std::map<Tag, Asked> waiting_;
  std::uint64_t asked_ = 0;
  std::uint64_t approved_ = 0;
  std::uint64_t declined_ = 0;
  std::uint64_t lapsed_ = 0;
  Spread seconds_;
};

}  // namespace wg::audit
