#include "store/postgres_session.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/pack.hpp"

namespace wg::store {
namespace {

using Of = PostgresArray::Of;

constexpr std::uint64_t kLargestInt8 = std::numeric_limits<std::int64_t>::max();
constexpr Time kPostgresEpoch{std::chrono::seconds(946'684'800)};
constexpr std::size_t kMaxFetched = 16384;

// A scan's pages grow from the first size to the last, and end at the row that passes the bytes.
constexpr std::uint64_t kFirstPageRows = 32;
constexpr std::uint64_t kLastPageRows = 2048;
constexpr std::uint64_t kPageBytes = 4 << 20;
// A search that finds nothing must still answer in time, so it looks at this many records a trip.
constexpr std::uint64_t kSearchStretch = 20000;

// Settings can be reloaded and tables altered under a running gate, so each write looks again.
constexpr const char* kStartWriting = R"(
    SELECT clock_timestamp(), current_setting('fsync') = 'on',
           (SELECT bool_and(relpersistence = 'p') FROM pg_class WHERE oid IN (
              'writgate_records'::regclass, 'writgate_evidence'::regclass,
              'writgate_state'::regclass)),
           set_config('idle_in_transaction_session_timeout', $1::int8::text, true),
           CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'
                THEN set_config('synchronous_commit', 'on', true) END)";

constexpr const char* kStoreBatch = R"(
    WITH put AS (INSERT INTO writgate_state SELECT * FROM unnest($1::bytea[], $2::bytea[])
                 ON CONFLICT (key) DO UPDATE SET value = excluded.value),
         removed AS (DELETE FROM writgate_state WHERE key = ANY ($3::bytea[])),
         logged AS (INSERT INTO writgate_records SELECT * FROM unnest($4::int8[], $5::bytea[]))
    INSERT INTO writgate_evidence SELECT * FROM unnest($6::int8[], $7::bytea[], $8::bytea[]))";

// The parameters are the first index, the end, the rows and bytes of a page, the parts that a line
// must hold, and the label. Sizes are known without reading the values that they are of.
const char* page_sql(const Scan& scan) {
#define WG_PAGE_IN(order, labels, body, join, condition)                                      \
  "SELECT idx, line, labels, body FROM (SELECT *, sum(size) OVER (ORDER BY idx " order        \
  " ROWS UNBOUNDED PRECEDING) - size AS before FROM (SELECT idx, line, " labels               \
  " AS labels, " body " AS body, length(line) + coalesce(length(" body                        \
  "), 0) AS size FROM writgate_records " join                                                 \
  " WHERE idx >= $1::int8 AND idx < $2::int8 AND (cardinality($5::bytea[]) = 0 OR NOT EXISTS" \
  " (SELECT FROM unnest($5) part WHERE position(part IN line) = 0)) AND " condition           \
  " ORDER BY idx " order                                                                      \
  " LIMIT $3::int8) page) sized WHERE before < $4::int8 ORDER BY idx " order
#define WG_PAGE(...) \
  (scan.newest_first ? WG_PAGE_IN("DESC", __VA_ARGS__) : WG_PAGE_IN("ASC", __VA_ARGS__))
#define WG_LABELLED "JOIN writgate_evidence USING (idx)", "position($6::bytea IN labels) > 0"
  if (!scan.label.empty()) {
    return scan.with_evidence ? WG_PAGE("labels", "body", WG_LABELLED)
                              : WG_PAGE("''::bytea", "''::bytea", WG_LABELLED);
  }
  return scan.with_evidence ? WG_PAGE("labels", "body", "LEFT JOIN writgate_evidence USING (idx)",
                                      "$6::bytea = ''")
                            : WG_PAGE("''::bytea", "''::bytea", "", "$6::bytea = ''");
#undef WG_LABELLED
#undef WG_PAGE
#undef WG_PAGE_IN
}

const char* stretch_sql(const Scan& scan) {
#define WG_STRETCH(order)                                                                         \
  "SELECT idx FROM writgate_records WHERE idx >= $1::int8 AND idx < $2::int8 ORDER BY idx " order \
  " OFFSET $3::int8 LIMIT 1"
  return scan.newest_first ? WG_STRETCH("DESC") : WG_STRETCH("ASC");
#undef WG_STRETCH
}

PostgresArray array_of(const std::vector<std::string>& strings) {
  PostgresArray array(Of::bytea);
  for (const std::string& text : strings) array.add(text);
  return array;
}

void queue_batch(PostgresConnection& connection, const Batch& batch) {
  PostgresArray keys(Of::bytea), values(Of::bytea), removed(Of::bytea);
  for (const Batch::Change& change : batch.rows) {
    (change.value ? keys : removed).add(change.key);
    if (change.value) values.add(*change.value);
  }
  PostgresArray indexes(Of::int8), lines(Of::bytea);
  PostgresArray evidenced(Of::int8), labels(Of::bytea), bodies(Of::bytea);
  for (const EntryView& entry : batch.entries) {
    indexes.add(big_endian(entry.index));
    lines.add(entry.line);
    if (entry.evidence.empty()) continue;
    evidenced.add(big_endian(entry.index));
    labels.add(entry.labels);
    bodies.add(entry.evidence);
  }
  connection.queue(kStoreBatch, {keys, values, removed, indexes, lines, evidenced, labels, bodies});
  // A statement of its own, so that only a role that erases needs the privilege.
  if (batch.erasures.empty()) return;
  PostgresArray erased(Of::int8);
  for (const std::uint64_t index : batch.erasures) erased.add(big_endian(index));
  connection.queue("DELETE FROM writgate_evidence WHERE idx = ANY ($1::int8[])", {erased});
}

}  // namespace

PostgresSession::~PostgresSession() {
  if (lease_ && lease_->connection() != nullptr && !ended_) lease_->connection()->roll_back();
}

PostgresConnection& PostgresSession::connection() {
  PostgresConnection* open = lease_->connection();
  if (ended_ || open == nullptr || !open->is_fit()) {
    fail(Fault::store, "this transaction with the store has ended");
  }
  return *open;
}

std::vector<PostgresRows> PostgresSession::trip(const char* sql, Parameters parameters) {
  PostgresConnection& db = connection();
  if (!now_ && longest_stall_) {
    // Under READ COMMITTED each later statement takes its snapshot with the lock already held.
    db.queue("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE");
    db.queue("LOCK writgate_lock IN EXCLUSIVE MODE");
    db.queue(kStartWriting, {big_endian(*longest_stall_ / std::chrono::milliseconds(1))});
  } else if (!now_) {
    db.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    db.queue("SELECT clock_timestamp()");
  }
  if (!hinted_.empty()) {
    db.queue("SELECT key, value FROM writgate_state WHERE key = ANY ($1::bytea[])",
             {array_of(hinted_)});
  }
  if (sql != nullptr) db.queue(sql, parameters);
  return db.trip();
}

std::vector<PostgresRows> PostgresSession::first_trip(const char* sql, Parameters parameters) {
  if (!lease_) {
    lease_.emplace(pool_);
    try {
      if (lease_->connection() != nullptr) return trip(sql, parameters);
    } catch (const Error&) {
      // A connection may have died while it was idle. Nothing has been read or written yet.
      if (!lease_->connection()->was_dropped()) throw;
    }
    lease_->reconnect();
  }
  return trip(sql, parameters);
}

std::optional<PostgresRows> PostgresSession::ask(const char* sql, Parameters parameters) {
  std::vector<PostgresRows> answers = now_ ? trip(sql, parameters) : first_trip(sql, parameters);
  auto answer = answers.begin();
  if (!now_) {
    const PostgresRows& start = *answer++;
    now_ = kPostgresEpoch + Duration(start.number(0, 0));
    if (longest_stall_ && (start.number(0, 1) == 0 || start.number(0, 2) == 0)) {
      connection().roll_back();
      ended_ = true;
      fail(Fault::store, "the store {} would forget decisions in a crash, because {}",
           lease_->connection()->label(),
           start.number(0, 1) == 0 ? "its server has fsync off" : "it has an unlogged table");
    }
  }
  if (!hinted_.empty()) {
    // Built apart, so that running out of memory cannot leave a row looking absent.
    decltype(fetched_) found;
    for (int row = 0; row < answer->size(); ++row) {
      found.emplace(answer->bytes(row, 0), answer->bytes(row, 1));
    }
    for (const std::string& key : hinted_) found.try_emplace(key);
    if (fetched_.size() > kMaxFetched) fetched_.clear();
    fetched_.merge(found);
    hinted_.clear();
  }
  if (sql == nullptr) return std::nullopt;
  return std::move(answers.back());
}

void PostgresSession::prefetch(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (!fetched_.contains(key)) hinted_.push_back(key);
  }
}

std::optional<Time> PostgresSession::now() {
  if (!now_) ask(nullptr);
  return now_;
}

std::optional<std::string> PostgresSession::get(std::string_view key) {
  if (!fetched_.contains(key)) {
    hinted_.emplace_back(key);
    ask(nullptr);
  }
  return fetched_.find(key)->second;
}

std::vector<Row> PostgresSession::range(std::string_view from, std::string_view to,
                                        std::size_t limit) {
  // The callers of one commit share a time, and so ask for the start of a limit's window alike.
  std::pair<std::string, std::string> bounds(from, to);
  if (const auto known = first_rows_.find(bounds); limit == 1 && known != first_rows_.end()) {
    return known->second;
  }
  const PostgresRows found = *ask(
      "SELECT key, value FROM writgate_state WHERE key >= $1::bytea AND key < $2::bytea"
      " ORDER BY key LIMIT $3::int8",
      {from, to, big_endian(std::min<std::uint64_t>(limit, kLargestInt8))});
  std::vector<Row> rows;
  rows.reserve(found.size());
  for (int row = 0; row < found.size(); ++row) {
    rows.push_back({std::string(found.bytes(row, 0)), std::string(found.bytes(row, 1))});
  }
  if (limit == 1 && first_rows_.size() < kMaxFetched) first_rows_.emplace(std::move(bounds), rows);
  return rows;
}

bool PostgresSession::scan_between(const Scan& scan, std::uint64_t first, std::uint64_t end,
                                   const Visitor& visit) {
  const PostgresArray parts = array_of(scan.containing);
  for (std::uint64_t rows = kFirstPageRows; first < end; rows = std::min(rows * 4, kLastPageRows)) {
    const PostgresRows page =
        *ask(page_sql(scan), {big_endian(first), big_endian(end), big_endian(rows),
                              big_endian(kPageBytes), parts, scan.label});
    std::uint64_t bytes = 0;
    for (int row = 0; row < page.size(); ++row) {
      const EntryView entry{page.number(row, 0), page.bytes(row, 1), page.bytes(row, 2),
                            page.bytes(row, 3)};
      if (!visit(entry)) return false;
      bytes += entry.line.size() + entry.evidence.size();
      (scan.newest_first ? end : first) = scan.newest_first ? entry.index : entry.index + 1;
    }
    if (static_cast<std::uint64_t>(page.size()) < rows && bytes < kPageBytes) break;
  }
  return true;
}

void PostgresSession::scan(const Scan& scan, const Visitor& visit) {
  std::uint64_t first = scan.first;
  std::uint64_t end = std::min(scan.end, kLargestInt8);
  const bool is_search = !scan.label.empty() || !scan.containing.empty();
  while (is_search && first < end && end - first > kSearchStretch) {
    const PostgresRows next =
        *ask(stretch_sql(scan), {big_endian(first), big_endian(end), big_endian(kSearchStretch)});
    if (next.size() == 0) break;
    const std::uint64_t border = next.number(0, 0);
    if (!(scan.newest_first ? scan_between(scan, border, end, visit)
                            : scan_between(scan, first, border, visit))) {
      return;
    }
    (scan.newest_first ? end : first) = border;
  }
  scan_between(scan, first, end, visit);
}

bool PostgresSession::commit(const Batch& batch) {
  now();
  PostgresConnection& db = connection();
  queue_batch(db, batch);
  db.queue("COMMIT");
  ended_ = true;
  try {
    db.trip();
  } catch (const Error& error) {
    if (!db.was_dropped() && !db.failure_code().empty()) throw;
    fail(Fault::store, "{}; it is not known whether the commit took effect", error.what());
  }
  // A commit whose wait for a synchronous standby is cancelled succeeds, with only a warning.
  if (db.last_tag() != "COMMIT" || !db.warning().empty()) {
    fail(Fault::store, "the store {} did not confirm a commit: {}", db.label(), db.warning());
  }
  return true;
}

}  // namespace wg::store
