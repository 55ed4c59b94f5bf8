#include "audit/walk.hpp"

#include <cctz/time_zone.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::audit {
namespace {

// The head alone is not trusted for this: an edited one would send a walk through empty pages.
std::uint64_t stored_size(const gate::View& view) {
  std::uint64_t size = 0;
  view.rows.scan({.end = view.head.size, .newest_first = true}, [&](const store::EntryView& last) {
    size = last.index + 1;
    return false;
  });
  return size;
}

std::uint64_t first_record_from(const gate::View& view, Time time) {
  std::uint64_t low = 0;
  for (std::uint64_t high = stored_size(view); low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto found = time_of_record(view.rows, middle);
    if (!found) fail(Fault::store, "record {} is missing from the log", middle);
    if (*found < time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

void walk(gate::Gate& gate, store::Scan scan, std::uint64_t page,
          const std::function<bool(gate::View&, const store::EntryView&)>& visit,
          const Progress& between) {
  const std::uint64_t first = scan.first;
  const std::uint64_t end = std::max(first, std::min(scan.end, gate.inspect(stored_size)));
  bool going = true;
  for (std::uint64_t done = 0; going && done < end - first;) {
    const std::uint64_t count = std::min(page, end - first - done);
    scan.first = scan.newest_first ? end - done - count : first + done;
    scan.end = scan.first + count;
    gate.inspect([&](gate::View& view) {
      view.rows.scan(scan,
                     [&](const store::EntryView& entry) { return going = visit(view, entry); });
    });
    done += count;
    if (between) between(done, end - first);
  }
}

void check_place_in_log(const gate::View& view, std::uint64_t from) {
  if (from > view.head.size) {
    fail(Fault::invalid, "cannot go on from record {}: the log has only {}. Was it restored?", from,
         view.head.size);
  }
}

void skim_entry(Skim& skim, const store::EntryView& entry) {
  if (!skim.read(entry.line)) {
    fail(Fault::store, "record {} is damaged; run `writgate log verify`", entry.index);
  }
}

Time parse_moment(std::string_view text, Time now, std::string_view what) {
  const std::string spelled(trim_saved_text(text));
  if (const auto age = parse_duration(spelled)) return now - *age;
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
       "2027-01-31T09:30:00Z, or an age such as 24h, not {}",
       what, quote(text));
}

std::optional<Time> time_of_record(store::Reader& rows, std::uint64_t index) {
  std::optional<Time> time;
  rows.scan({.first = index, .end = index + 1}, [&](const store::EntryView& entry) {
    if (Skim skim; skim.read(entry.line)) time = parse_time(skim.text("time"));
    return false;
  });
  return time;
}

store::Scan Period::records(gate::Gate& gate) const {
  if (since && until && *until < *since) fail(Fault::invalid, "the period ends before it starts");
  return gate.inspect([&](const gate::View& view) {
    return store::Scan{.first = since ? first_record_from(view, *since) : 0,
                       .end = until ? first_record_from(view, *until) : view.head.size};
  });
}

}  // namespace wg::audit
