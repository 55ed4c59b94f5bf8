#pragma once

#include <functional>

#include "audit/archive_files.hpp"
#include "ledger/ledger.hpp"

// Long reads of a live log. Each page has a snapshot of its own, because one that stayed open for
// minutes would keep the store from recycling its write-ahead log.
namespace wg::audit {

// Hears how far a long call is, and may throw to stop it.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Records a page, for a pass that reads only lines and for one that opens their evidence.
constexpr std::uint64_t kSkimPage = 65536;
constexpr std::uint64_t kEvidencePage = 2048;

// Visits the entries of `scan` that the log has now, until told to stop. After each page, with no
// snapshot open, `between` hears how many records have been passed. If `visit` throws NotChained,
// it is called again for that entry alone. With `files`, it reads as the next function does.
void walk(ledger::Ledger& ledger, store::Scan scan, std::uint64_t page,
          const std::function<bool(ledger::View&, const store::EntryView&)>& visit,
          const Progress& between = {}, ArchiveFiles* files = nullptr);
// Oldest first, with the archived records whose files are at hand. The visitor may not use `files`.
void scan_with_archive(const ledger::View& view, ArchiveFiles& files, store::Scan scan,
                       const store::Visitor& visit);

// Refuses to read on from past the end of the log. A shipper that had come that far before a
// restore would otherwise miss the records that now take those places.
void check_place_in_log(const ledger::View& view, std::uint64_t from);

// An RFC 3339 time, a date or a date and time in UTC, or an age such as "24h" or "1y6mo". `what`
// names it in the Fault::invalid.
Time parse_moment(std::string_view text, Time now, std::string_view what);

struct Period {
  std::optional<Time> since;
  std::optional<Time> until;  // not included

  [[nodiscard]] bool contains(Time time) const {
    return (!since || time >= *since) && (!until || time < *until);
  }
  // Takes in all the records of the period that the log has now, and others: times rise only
  // roughly, so ask `contains` of each.
  [[nodiscard]] store::Scan records(ledger::Ledger& ledger) const;
};

}  // namespace wg::audit
