#include "store/sqlite_entries.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/compact.hpp"
#include "store/members.hpp"
#include "store/sqlite_evidence.hpp"
#include "store/sqlite_postings.hpp"
#include "store/sqlite_reshape.hpp"

namespace wg::store {
namespace {

constexpr std::uint64_t kLastIndex = std::numeric_limits<std::int64_t>::max();

constexpr ErasableTable kEntriesTable{
    "SELECT idx, length(labels) + length(line), labels FROM entries WHERE idx >= ? ORDER BY idx",
    "SELECT idx, length(labels) + length(line), labels FROM entries WHERE idx <= ? ORDER BY idx "
    "DESC",
    "UPDATE entries SET labels = zeroblob(length(labels)) WHERE idx = ?",
    "UPDATE entries SET labels = ? WHERE idx = ?"};

// What the entries of one scan are read into.
struct EntryBuffers {
  std::string line;
  EvidenceReader evidence;
};

// The entries of a range, in the order of a scan.
class EntryRows {
 public:
  EntryRows(SqliteConnection& connection, const Scan& scan, std::uint64_t first, std::uint64_t end,
            EntryBuffers& buffers)
      : scan_(scan), select_(connection.prepare(sql(scan))), buffers_(buffers) {
    select_.bind(std::min(first, kLastIndex)).bind(std::min(end, kLastIndex));
  }

  bool next() { return select_.step(); }
  [[nodiscard]] std::uint64_t index() const { return select_.number(0); }
  [[nodiscard]] std::string_view labels() const { return is_erased() ? "" : select_.bytes(2); }

  // A line that cannot be expanded is given as it is stored, so that whoever checks the log finds
  // that record wrong, and can go on.
  [[nodiscard]] std::string_view line() const {
    try {
      return expand(select_.bytes(3), buffers_.line);
    } catch (const Error&) {
      return select_.bytes(3);
    }
  }

  // Shows the entry to `visit` if the scan wants it. False if the scan is to end.
  [[nodiscard]] bool offer(const Visitor& visit) const {
    if (!scan_.label.empty() && !has_label(labels(), scan_.label)) return true;
    EntryView entry{index(), line()};
    if (!scan_.admits(entry.line) || !has_members(entry.line, scan_.members)) return true;
    if (scan_.with_evidence && !is_erased()) {
      entry.labels = labels();
      entry.evidence = buffers_.evidence.read({select_.number(4), select_.number(5)});
    }
    return visit(entry);
  }

 private:
  static const char* sql(const Scan& scan) {
#define WG_SELECT                                                             \
  "SELECT idx, erased, labels, line, evidence_at, evidence_size FROM entries" \
  " WHERE idx >= ? AND idx < ? ORDER BY idx"
    return scan.newest_first ? WG_SELECT " DESC" : WG_SELECT;
#undef WG_SELECT
  }
  [[nodiscard]] bool is_erased() const { return select_.number(1) != 0; }

  const Scan& scan_;
  SqliteConnection::Statement select_;
  EntryBuffers& buffers_;
};

bool offer_range(SqliteConnection& connection, const Scan& scan, std::uint64_t first,
                 const Visitor& visit) {
  EntryBuffers buffers{"", EvidenceReader(connection)};
  for (EntryRows rows(connection, scan, first, scan.end, buffers); rows.next();) {
    if (!rows.offer(visit)) return false;
  }
  return true;
}

// `indexes` are in the scan's order. Many in a row may be of entries that were removed.
bool offer_each(SqliteConnection& connection, const Scan& scan,
                const std::vector<std::uint64_t>& indexes, const Visitor& visit) {
  EntryBuffers buffers{"", EvidenceReader(connection)};
  for (auto index = indexes.begin(); index != indexes.end();) {
    EntryRows rows(connection, scan, scan.newest_first ? 0 : *index,
                   scan.newest_first ? *index + 1 : kLastIndex, buffers);
    if (!rows.next()) break;
    const std::uint64_t found = rows.index();
    if (found == *index) {
      if (!rows.offer(visit)) return false;
      ++index;
    } else {
      index = std::find_if(index, indexes.end(), [&](std::uint64_t other) {
        return scan.newest_first ? other <= found : other >= found;
      });
    }
  }
  return true;
}

void add_postings(SqliteConnection& connection, Postings& postings, std::uint64_t first,
                  std::uint64_t end) {
  const Scan lines;
  EntryBuffers buffers{"", EvidenceReader(connection)};
  for (EntryRows rows(connection, lines, first, end, buffers); rows.next();) {
    postings.add({rows.index(), rows.line(), rows.labels()});
  }
  postings.store();
}

void insert_entry(SqliteConnection& connection, const EntryView& entry, std::uint64_t evidence_at) {
  const std::string line = compact(entry.line);
  connection.prepare("INSERT INTO entries VALUES (?, 0, ?, ?, ?, ?)")
      .bind(entry.index)
      .bind(evidence_at)
      .bind(std::uint64_t{entry.evidence.size()})
      .bind(entry.labels)
      .bind(line)
      .step();
}

void insert_among_others(SqliteConnection& connection, const EntryView& entry,
                         std::uint64_t evidence_at) {
  reshape_without_copies(connection, kEntriesTable, {entry.index}, [&] {
    const std::string zeros(entry.labels.size(), '\0');
    insert_entry(connection, {entry.index, entry.line, zeros, entry.evidence}, evidence_at);
  });
  connection.prepare(kEntriesTable.overwrite).bind(entry.labels).bind(entry.index).step();
}

void insert_entries(SqliteConnection& connection, Postings& postings, std::uint64_t& evidence_end,
                    const std::vector<EntryView>& entries) {
  std::uint64_t end = connection.number("SELECT max(idx) + 1 FROM entries");
  std::string evidence;
  for (const EntryView& entry : entries) {
    if (entry.index >= end) {
      insert_entry(connection, entry, evidence_end + evidence.size());
      end = entry.index + 1;
    } else {
      insert_among_others(connection, entry, evidence_end + evidence.size());
    }
    evidence += entry.evidence;
    if (entry.index < postings.end()) postings.add(entry);
  }
  append_evidence(connection, evidence_end, evidence);
  evidence_end += evidence.size();
  postings.store();
  const std::uint64_t indexed_end = postings.end();
  if (end / kShortSpan * kShortSpan <= indexed_end) return;
  postings.extend(end / kShortSpan * kShortSpan);
  add_postings(connection, postings, indexed_end, postings.end());
}

// Takes the entries' evidence out of the store, and their labels out of the postings.
void clear_other_tables(SqliteConnection& connection, Postings& postings,
                        const std::vector<std::uint64_t>& indexes) {
  std::vector<EvidencePlace> places;
  for (const std::uint64_t index : indexes) {
    auto select =
        connection.prepare("SELECT labels, evidence_at, evidence_size FROM entries WHERE idx = ?");
    if (!select.bind(index).step()) continue;
    postings.erase_labels(index, select.bytes(0));
    places.push_back({select.number(1), select.number(2)});
  }
  postings.store();
  clear_evidence(connection, places);
}

// Overwrites in place, at the same size: SQLite stores both 0 and 1 in no bytes.
void erase_entries(SqliteConnection& connection, Postings& postings,
                   const std::vector<std::uint64_t>& indexes) {
  clear_other_tables(connection, postings, indexes);
  for (const std::uint64_t index : indexes) {
    connection
        .prepare("UPDATE entries SET erased = 1, labels = zeroblob(length(labels)) WHERE idx = ?")
        .bind(index)
        .step();
  }
}

// Postings of removed entries do no harm, and go when their long span has few entries left.
void shrink_postings(SqliteConnection& connection, Postings& postings, std::uint64_t first) {
  {
    auto many =
        connection.prepare("SELECT 1 FROM entries WHERE idx >= ? AND idx < ? LIMIT 1 OFFSET 1024");
    if (many.bind(first).bind(first + kLongSpan).step()) return;
  }
  postings.clear_long_span(first);
  add_postings(connection, postings, first, first + kLongSpan);
}

void remove_entries(SqliteConnection& connection, Postings& postings,
                    const std::vector<std::uint64_t>& indexes) {
  const std::int64_t free_before = connection.number("PRAGMA freelist_count");
  clear_other_tables(connection, postings, indexes);
  const std::set<std::uint64_t> ids(indexes.begin(), indexes.end());
  reshape_without_copies(connection, kEntriesTable, ids, [&] {
    for (const std::uint64_t id : ids) {
      connection.prepare("DELETE FROM entries WHERE idx = ?").bind(id).step();
    }
  });
  for (auto id = ids.begin(); id != ids.end() && *id < postings.long_end();) {
    const std::uint64_t first = *id / kLongSpan * kLongSpan;
    shrink_postings(connection, postings, first);
    id = ids.lower_bound(first + kLongSpan);
  }
  // The file gives back what this freed, and a little of what was free already.
  const std::int64_t freed = connection.number("PRAGMA freelist_count") - free_before;
  connection.script(
      fmt::format("PRAGMA incremental_vacuum({})", std::max<std::int64_t>(freed, 0) + 64));
}

}  // namespace

void scan_entries(SqliteConnection& connection, const Scan& scan, const Visitor& visit) {
  offer_range(connection, scan, scan.first, visit);
}

void search_entries(SqliteConnection& connection, std::uint64_t indexed_end, const Scan& scan,
                    const Visitor& visit) {
  const auto offer_rest = [&] {
    return offer_range(connection, scan, std::max(scan.first, indexed_end), visit);
  };
  if (scan.newest_first && !offer_rest()) return;
  const bool goes_on = Postings(connection, indexed_end).search(scan, [&](const auto& indexes) {
    return offer_each(connection, scan, indexes, visit);
  });
  if (goes_on && !scan.newest_first) offer_rest();
}

void change_entries(SqliteConnection& connection, LogEnds& ends, const Batch& batch) {
  Postings postings(connection, ends.indexed);
  if (!batch.entries.empty()) insert_entries(connection, postings, ends.evidence, batch.entries);
  if (!batch.erasures.empty()) erase_entries(connection, postings, batch.erasures);
  if (!batch.removals.empty()) remove_entries(connection, postings, batch.removals);
  ends.indexed = postings.end();
}

}  // namespace wg::store
