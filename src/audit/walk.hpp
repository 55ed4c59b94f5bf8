#pragma once

#include <functional>

#include "audit/skim.hpp"
#include "gate/gate.hpp"

// Long reads of a live log. Each page has a snapshot of its own, because one that stayed open for
// minutes would keep the store from recycling its write-ahead log.
namespace wg::audit {

// Hears how far a long call is, and may throw to stop it.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Records a page, for a pass that skims lines and for one that opens their evidence.
constexpr std::uint64_t kSkimPage = 65536;
constexpr std::uint64_t kEvidencePage = 2048;

// Visits the entries of `scan` that the log has now, until told to stop. After each page, with no
// snapshot open, `between` hears how many records have been passed.
void walk(gate::Gate& gate, store::Scan scan, std::uint64_t page,
          const std::function<bool(gate::View&, const store::EntryView&)>& visit,
          const Progress& between = {});

// Refuses to read on from past the end of the log. A shipper that had come that far before a
// restore would otherwise miss the records that now take those places.
void check_place_in_log(const gate::View& view, std::uint64_t from);

// Throws Fault::store for a line that is no record.
void skim_entry(Skim& skim, const store::EntryView& entry);

// An RFC 3339 time, a date or a date and time in UTC, or an age such as "24h". `what` names it in
// the Fault::invalid.
Time parse_moment(std::string_view text, Time now, std::string_view what);
std::optional<Time> time_of_record(store::Reader& rows, std::uint64_t index);

struct Period {
  std::optional<Time> since;
  std::optional<Time> until;  // not included

  // The records of the period that the log has now. Times never fall, so it is a binary search.
  [[nodiscard]] store::Scan records(gate::Gate& gate) const;
};

}  // namespace wg::audit
