#include "store/sqlite_session.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/members.hpp"

namespace wg::store {
namespace {

constexpr std::int64_t kApplicationId = 0x57726974;  // "Writ"

const char* scan_sql(const Scan& scan) {
#define WG_ORDERED(select) (scan.newest_first ? select " ORDER BY 1 DESC" : select " ORDER BY 1")
  if (!scan.label.empty()) {
    return WG_ORDERED(
        "SELECT e.idx, line, labels, body FROM evidence e CROSS JOIN entries r ON r.idx = e.idx"
        " WHERE e.idx >= ? AND e.idx < ? AND instr(labels, ?) AND NOT erased");
  }
  if (scan.with_evidence) {
    return WG_ORDERED(
        "SELECT r.idx, line, labels, body FROM entries r"
        " LEFT JOIN evidence e ON e.idx = r.idx AND NOT erased WHERE r.idx >= ? AND r.idx < ?");
  }
  return WG_ORDERED("SELECT idx, line FROM entries WHERE idx >= ? AND idx < ?");
#undef WG_ORDERED
}

}  // namespace

void create_sqlite_tables(SqliteConnection& connection) {
  connection.script(fmt::format(R"(
      BEGIN;
      CREATE TABLE entries (idx INTEGER PRIMARY KEY, line TEXT NOT NULL);
      CREATE TABLE evidence (idx INTEGER PRIMARY KEY, erased INTEGER NOT NULL,
                             labels BLOB NOT NULL, body BLOB NOT NULL);
      CREATE TABLE state (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
      CREATE TABLE recent (number INTEGER PRIMARY KEY, token INTEGER NOT NULL,
                            changes BLOB NOT NULL);
      PRAGMA application_id = {};
      PRAGMA user_version = {};
      COMMIT;)",
                                kApplicationId, kFormatVersion));
}

void upgrade_sqlite_tables(SqliteConnection& connection) {
  const auto is_old = [&] {
    return connection.number("PRAGMA application_id") == kApplicationId &&
           connection.number("PRAGMA user_version") == 1;
  };
  if (!is_old()) return;
  connection.script("PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
  if (is_old()) {
    connection.script(
        "ALTER TABLE records RENAME TO entries; ALTER TABLE journal RENAME TO recent;"
        "PRAGMA user_version = 2");
  }
  connection.script("COMMIT");
}

void check_sqlite_format(SqliteConnection& connection, const std::string& path) {
  if (connection.number("PRAGMA application_id") != kApplicationId) {
    fail(Fault::store, "{} is not a Writgate store", inert(path));
  }
  check_format(inert(path), connection.number("PRAGMA user_version"));
}

const Journal& SqliteSession::journal() {
  if (!journal_) journal_ = journals_.open(connection());
  return *journal_;
}

std::optional<std::string> SqliteSession::get(std::string_view key) {
  if (const auto change = journal().find(key)) return std::optional<std::string>(change->value);
  auto select = connection().prepare("SELECT value FROM state WHERE key = ?");
  if (!select.bind(key).step()) return std::nullopt;
  return std::string(select.bytes(0));
}

std::vector<Row> SqliteSession::range(std::string_view from, std::string_view to,
                                      std::size_t limit) {
  return changed_range(journal().changes(from, to, limit), limit, [&](std::size_t count) {
    auto select = connection().prepare(
        "SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key");
    select.bind(from).bind(to);
    std::vector<Row> rows;
    while (rows.size() < count && select.step()) {
      rows.push_back({std::string(select.bytes(0)), std::string(select.bytes(1))});
    }
    return rows;
  });
}

void SqliteSession::scan(const Scan& scan, const Visitor& visit) {
  auto select = connection().prepare(scan_sql(scan));
  select.bind(scan.first).bind(scan.end);
  if (!scan.label.empty()) select.bind(scan.label);
  while (select.step()) {
    EntryView entry{static_cast<std::uint64_t>(select.number(0)), select.bytes(1)};
    if (!scan.admits(entry.line) || !has_members(entry.line, scan.members)) continue;
    if (scan.label.size() == kLabelSize && !has_label(select.bytes(2), scan.label)) continue;
    if (scan.with_evidence) {
      entry.labels = select.bytes(2);
      entry.evidence = select.bytes(3);
    }
    if (!visit(entry)) return;
  }
}

bool SqliteSession::commit(const Batch& batch) {
  SqliteConnection& db = connection();
  if (folds() || !journal().append(db, batch.rows)) journal().fold(db, batch.rows);
  for (const EntryView& entry : batch.entries) {
    db.prepare("INSERT INTO entries VALUES (?, ?)").bind(entry.index).bind_text(entry.line).step();
    if (entry.evidence.empty()) continue;
    db.prepare("INSERT INTO evidence VALUES (?, 0, ?, ?)")
        .bind(entry.index)
        .bind(entry.labels)
        .bind(entry.evidence)
        .step();
  }
  // Overwrites in place, at the same size. A DELETE would move other rows between pages, and
  // leave copies of them in unused space that their own erasure would later miss.
  // Should a page be freed all the same, it is zeroed, which a fold's pages need not be.
  if (!batch.erasures.empty()) db.script("PRAGMA secure_delete = ON");
  for (const std::uint64_t index : batch.erasures) {
    db.prepare(
          "UPDATE evidence SET erased = 1, labels = zeroblob(length(labels)),"
          " body = zeroblob(length(body)) WHERE idx = ?")
        .bind(index)
        .step();
  }
  if (!batch.erasures.empty()) db.script("PRAGMA secure_delete = FAST");
  for (const std::uint64_t index : batch.removals) {
    db.prepare("DELETE FROM entries WHERE idx = ?").bind(index).step();
    db.prepare("DELETE FROM evidence WHERE idx = ?").bind(index).step();
  }
  db.prepare("COMMIT").step();
  return true;
}

}  // namespace wg::store
