#pragma once

#include <set>

#include "audit/walk.hpp"

// Records for a search or a report, from the store or else from the archive's files.
namespace wg::audit {

// Whether archived records may be among those of `scan`, which is what `period` gives.
[[nodiscard]] bool reaches_archive(const ledger::View& view, const store::Scan& scan,
                                   const Period& period);

// Each call throws Fault::not_found for a file that it needs and does not find, and Fault::store
// for one that was altered.
class WholeRecords {
 public:
  explicit WholeRecords(const std::vector<std::string>& folders)
      : scanned_(folders), looked_up_(folders) {}

  [[nodiscard]] store::Entry entry(const ledger::View& view, std::uint64_t index);
  [[nodiscard]] records::Record record(const ledger::View& view, std::uint64_t index);

  // As `walk`, in either order and with any filter. Before `archived` it reads every record, with
  // no index, and `visit` may call the two above.
  using Visit = std::function<bool(ledger::View&, const store::EntryView&)>;
  void walk(ledger::Ledger& ledger, store::Scan scan, std::uint64_t archived, std::uint64_t page,
            const Visit& visit);

 private:
  std::vector<store::Entry> read_block(const ledger::View& view, const store::Scan& scan,
                                       std::uint64_t block);

  // Each keeps one file in memory.
  ArchiveFiles scanned_;
  ArchiveFiles looked_up_;
  std::set<std::uint64_t> checked_;  // blocks, for `entry`
};

}  // namespace wg::audit
