#pragma once

#include <set>

#include "audit/walk.hpp"

namespace wg::audit {

struct Erasure {
  enum class Of { subject, user, resource, before, records, no_subject };
  static constexpr std::array<std::string_view, 6> kNames{"subject", "user",    "resource",
                                                          "before",  "records", "no_subject"};

  Of of = Of::subject;
  std::string name;                   // of the subject, user or resource
  std::optional<std::string> tenant;  // see `tenant_of_labels`
  Time before;
  std::vector<std::uint64_t> records;  // a decision brings the other records of its request
  std::optional<std::uint64_t> end;    // nothing from this record on is erased
  std::vector<std::string> archives;   // folders, if the archive's files have moved
  bool dry_run = false;
  std::string by;
};

// Erases evidence, and every copy of it in the store's files. Gives what writgate.h describes.
// If it is cut short, running it again finishes the job.
json::Value erase(ledger::Ledger& ledger, const Erasure& erasure);

// The index of the Erasure record that lists the record `index`, or the log's size if that one is
// still in the queue. Evidence that is gone with none was deleted behind the gate's back.
std::optional<std::uint64_t> erased_by(const ledger::View& view, std::uint64_t index);

// The same for many records, which one Erasure often lists together.
class ErasedRecords {
 public:
  [[nodiscard]] bool lists(const ledger::View& view, std::uint64_t index);

 private:
  std::set<std::uint64_t> known_;
};

}  // namespace wg::audit
