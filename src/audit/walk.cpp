#include "audit/walk.hpp"

#include <cctz/time_zone.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::audit {
namespace {

// The head alone is not trusted for this: an edited one would send a walk through empty pages.
std::uint64_t stored_size(const ledger::View& view) {
  std::uint64_t size = 0;
  view.rows.scan({.end = view.head.size, .newest_first = true, .expected = 1},
                 [&](const store::EntryView& last) {
                   size = last.index + 1;
                   return false;
                 });
  return size;
}

}  // namespace

void walk(ledger::Ledger& ledger, store::Scan scan, std::uint64_t page,
          const std::function<bool(ledger::View&, const store::EntryView&)>& visit,
          const Progress& between, ArchiveFiles* files) {
  const std::uint64_t first = scan.first;
  const std::uint64_t end = std::max(first, std::min(scan.end, ledger.inspect(stored_size)));
  bool going = true;
  for (std::uint64_t done = 0; going && done < end - first;) {
    const std::uint64_t count = std::min(page, end - first - done);
    scan.first = scan.newest_first ? end - done - count : first + done;
    scan.end = scan.first + count;
    ledger.inspect([&](ledger::View& view) {
      const auto each = [&](const store::EntryView& entry) {
        going = visit(view, entry);
        // This may be run again, and then goes on from here.
        (scan.newest_first ? scan.end : scan.first) = entry.index + (scan.newest_first ? 0 : 1);
        return going;
      };
      if (files != nullptr) return scan_with_archive(view, *files, scan, each);
      view.chained.scan(store::Scan(scan), each);
    });
    done += count;
    if (between) between(done, end - first);
  }
}

void scan_with_archive(const ledger::View& view, ArchiveFiles& files, store::Scan scan,
                       const store::Visitor& visit) {
  WholeLog whole(view, files);
  bool going = true;
  const auto each = [&](const store::EntryView& entry) { return going = visit(entry); };
  for (const Segment& segment : files.segments()) {
    store::Scan part = scan;
    part.end = std::min(scan.end, segment.end);
    if (!going || part.first >= part.end) continue;
    (segment.folder.empty() ? view.chained : whole).scan(part, each);
    scan.first = part.end;
  }
  if (going && scan.first < scan.end) view.chained.scan(scan, each);
}

void check_place_in_log(const ledger::View& view, std::uint64_t from) {
  if (from > view.head.size) {
    fail(Fault::invalid, "cannot go on from record {}: the log has only {}. Was it restored?", from,
         view.head.size);
  }
}

Time parse_moment(std::string_view text, Time now, std::string_view what) {
  const std::string spelled(trim_saved_text(text));
  if (const auto then = time_before(now, spelled)) return *then;
  // A space also matches none. 01/02/2027 is left out, since it is two dates.
  for (const std::string date :
       {"%E4Y-%m-%d", "%E4Y/%m/%d", "%E4Y.%m.%d", "%d %b %E4Y", "%d-%b-%E4Y", "%b %d, %E4Y"}) {
    Time time;
    const auto reads = [&](const std::string& rest) {
      return cctz::parse(date + rest, spelled, cctz::utc_time_zone(), &time);
    };
    if (reads("")) return time;
    for (const std::string clock : {"T%H:%M", "T%H:%M:%E*S", " %H:%M", " %H:%M:%E*S"}) {
      if (reads(clock) || reads(clock + " %Ez") || reads(clock + " UTC")) return time;
    }
  }
  fail(Fault::invalid,
       "{} must be a date with the year first, such as 2027-01-31, a time such as "
       "2027-01-31T09:30:00Z, or an age such as 24h, 6mo or 7y, not {}",
       what, quote(text));
}

store::Scan Period::records(ledger::Ledger& ledger) const {
  if (since && until && *until < *since) fail(Fault::invalid, "the period ends before it starts");
  return ledger.inspect(
      [&](const ledger::View& view) { return view.records_between(since, until); });
}

}  // namespace wg::audit
