#include "audit/whole_records.hpp"

#include <algorithm>

#include "store/members.hpp"

namespace wg::audit {
namespace {

void require_in_tree(WholeLog& whole, std::uint64_t block) {
  if (is_in_tree(whole, block)) return;
  fail(Fault::store, "the archive of the records {} to {} was altered; run `writgate log verify`",
       block * kArchiveBlock, (block + 1) * kArchiveBlock - 1);
}

}  // namespace

bool reaches_archive(const ledger::View& view, const store::Scan& scan, const Period& period) {
  const std::uint64_t archived = view.head.archived;
  if (scan.first >= std::min(archived, scan.end)) return false;
  // A period's scan starts with a whole span. Where the archive ends within that, the first record
  // after it says whether the period had begun.
  if (!period.since || archived - scan.first >= ledger::kRecordsPerSpan) return true;
  const auto next = view.chained.entry(archived);
  return !next || records::parse_record(archived, next->line, "").time >= *period.since;
}

store::Entry WholeRecords::entry(const ledger::View& view, std::uint64_t index) {
  auto found = view.chained.entry(index);
  if (!found && index < view.head.archived) {
    WholeLog whole(view, looked_up_);
    if (!checked_.contains(index / kArchiveBlock)) require_in_tree(whole, index / kArchiveBlock);
    checked_.insert(index / kArchiveBlock);
    found = whole.entry(index);
  }
  if (!found) fail(Fault::store, "record {} is missing from the log", index);
  return std::move(*found);
}

records::Record WholeRecords::record(const ledger::View& view, std::uint64_t index) {
  const store::Entry found = entry(view, index);
  return records::parse_record(view.secret(), {index, found.line, found.labels, found.evidence});
}

std::vector<store::Entry> WholeRecords::read_block(const ledger::View& view,
                                                   const store::Scan& scan, std::uint64_t block) {
  WholeLog whole(view, scanned_);
  require_in_tree(whole, block);
  std::vector<store::Entry> entries;
  whole.scan({.first = std::max(scan.first, block * kArchiveBlock),
              .end = std::min(scan.end, (block + 1) * kArchiveBlock),
              .with_evidence = scan.with_evidence,
              .containing = scan.containing,
              .label = scan.label},
             [&](const store::EntryView& one) {
               if (store::has_members(one.line, scan.members)) {
                 entries.push_back({one.index, std::string(one.line), std::string(one.labels),
                                    std::string(one.evidence)});
               }
               return true;
             });
  if (scan.newest_first) std::ranges::reverse(entries);
  return entries;
}

void WholeRecords::walk(ledger::Ledger& ledger, store::Scan scan, std::uint64_t archived,
                        std::uint64_t page, const Visit& visit) {
  bool going = true;
  const auto walk_store = [&] {
    store::Scan rest = scan;
    rest.first = std::max(scan.first, archived);
    audit::walk(ledger, rest, page, [&](ledger::View& view, const store::EntryView& one) {
      return going = visit(view, one);
    });
  };
  if (scan.newest_first) walk_store();
  const std::uint64_t first = scan.first / kArchiveBlock;
  const std::uint64_t end = (std::min(scan.end, archived) + kArchiveBlock - 1) / kArchiveBlock;
  for (std::uint64_t done = 0; going && first + done < end; ++done) {
    const std::uint64_t block = scan.newest_first ? end - 1 - done : first + done;
    std::size_t next = 0;  // outlasts a run that is made again
    ledger.inspect([&](ledger::View& view) {
      for (const auto entries = read_block(view, scan, block); going && next < entries.size();
           ++next) {
        const store::Entry& one = entries[next];
        going = visit(view, {one.index, one.line, one.labels, one.evidence});
      }
    });
  }
  if (going && !scan.newest_first) walk_store();
}

}  // namespace wg::audit
