#include "store/sqlite_session.hpp"

#include <algorithm>

#include "store/sqlite_entries.hpp"
#include "store/sqlite_merge.hpp"

namespace wg::store {
namespace {

// Each byte of rows is merged once for each level. Merging this much for each byte that is
// journalled keeps up with seven levels, even if no row is ever changed.
constexpr std::size_t kMergePace = 6;
constexpr std::size_t kMergeInterval = SegmentWriter::kFullSize / kMergePace;

}  // namespace

const JournalHead& SqliteSession::head() {
  if (!head_) head_ = JournalHead::read(connection());
  return *head_;
}

const Journal& SqliteSession::journal() {
  if (!journal_) journal_ = caches_.journal.open(connection(), head());
  return *journal_;
}

const Runs& SqliteSession::runs() {
  if (!runs_) runs_.emplace(connection(), caches_.runs, head().runs.token);
  return *runs_;
}

std::optional<std::string> SqliteSession::get(std::string_view key) {
  if (const auto change = journal().find(key)) return std::optional<std::string>(change->value);
  return runs().get(key);
}

std::vector<Row> SqliteSession::range(std::string_view from, std::string_view to,
                                      std::size_t limit) {
  const std::vector<Batch::Change> changes = journal().changes(from, to, limit);
  auto change = changes.begin();
  if (limit == 1 && (changes.empty() || change->value)) {
    std::optional<Row> row = runs().first(from, to);
    if (!changes.empty() && (!row || change->key <= row->key)) {
      row = {std::string(change->key), std::string(*change->value)};
    }
    return row ? std::vector{std::move(*row)} : std::vector<Row>();
  }
  RunsCursor stored(runs(), runs().newest_first(), from, to);
  std::vector<Row> rows;
  while (rows.size() < limit) {
    const RowView* row = stored.row();
    if (change != changes.end() && (row == nullptr || change->key <= row->key)) {
      if (row != nullptr && change->key == row->key) stored.advance();
      if (change->value) rows.push_back({std::string(change->key), std::string(*change->value)});
      ++change;
    } else if (row != nullptr) {
      rows.push_back({std::string(row->key), std::string(row->value)});
      if (rows.size() < limit) stored.advance();
    } else {
      break;
    }
  }
  return rows;
}

void SqliteSession::scan(const Scan& scan, const Visitor& visit) {
  if (scan.label.empty() && scan.members.empty()) return scan_entries(connection(), scan, visit);
  search_entries(connection(), head().log.indexed, scan, visit);
}

void SqliteSession::flush(JournalHead& next, std::vector<Batch::Change> rows) {
  std::ranges::sort(rows, {}, &Batch::Change::key);
  std::vector<Batch::Change> all;
  // Of two with one key, this takes the first range's.
  std::ranges::set_union(rows, journal().changes("", std::nullopt, SIZE_MAX),
                         std::back_inserter(all), {}, &Batch::Change::key, &Batch::Change::key);
  next.clear(connection());
  flush_rows(connection(), caches_.runs, next.runs, all);
}

bool SqliteSession::commit(const Batch& batch) {
  SqliteConnection& db = connection();
  JournalHead next = head();
  change_entries(db, next.log, batch);

  std::string changes = pack(batch.rows);
  const std::size_t before = journal().bytes();
  const std::size_t after = before + changes.size();
  std::size_t steps = after / kMergeInterval - before / kMergeInterval;
  if (after > journal_limit()) {
    flush(next, batch.rows);
    changes = pack(std::vector<Batch::Change>());
    steps = std::max<std::size_t>(steps, 1);
  }
  merge_runs(db, caches_.runs, next.runs, steps * SegmentWriter::kFullSize);
  next.append(db, changes);
  db.prepare("COMMIT").step();
  return true;
}

}  // namespace wg::store
