#include "store/sqlite_tables.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/sqlite_session.hpp"

namespace wg::store {
namespace {

constexpr std::int64_t kApplicationId = 0x57726974;  // "Writ"
constexpr std::size_t kUpgradeStep = std::size_t{4} << 20;

// Every call of 0.1.0 reads `records` or `journal`, so no table may have those names again.
void add_tables(SqliteConnection& connection) {
  connection.script(fmt::format(R"(
      CREATE TABLE entries (idx INTEGER PRIMARY KEY, erased INTEGER NOT NULL,
                            evidence_at INTEGER NOT NULL, evidence_size INTEGER NOT NULL,
                            labels BLOB NOT NULL, line BLOB NOT NULL);
      CREATE TABLE evidence (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      CREATE TABLE postings (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      CREATE TABLE recent_postings (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      CREATE TABLE commits (number INTEGER PRIMARY KEY, token INTEGER NOT NULL,
                            flushes INTEGER NOT NULL, segments INTEGER NOT NULL,
                            indexed_end INTEGER NOT NULL, evidence_end INTEGER NOT NULL,
                            changes BLOB NOT NULL);
      CREATE TABLE segments (id INTEGER PRIMARY KEY, token INTEGER NOT NULL, level INTEGER NOT NULL,
                             run INTEGER NOT NULL, start_pages INTEGER NOT NULL,
                             key_pages INTEGER NOT NULL, first_key BLOB NOT NULL,
                             last_key BLOB NOT NULL);
      CREATE TABLE blocks (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      PRAGMA application_id = {};
      PRAGMA user_version = {};)",
                                kApplicationId, kFormatVersion));
  JournalHead().append(connection, pack(std::vector<Batch::Change>()));
}

// Format 1 has the log in `records` and `evidence`, and rows in `state` and `journal`.
void fold_old_journal(SqliteConnection& connection) {
  auto select = connection.prepare("SELECT number, changes FROM journal ORDER BY number");
  for (std::uint64_t number = 1; select.step(); ++number) {
    if (select.number(0) != number) {
      fail(Fault::store, "the store's journal has lost a commit; restore a backup");
    }
    for (const auto& change : unpack<std::vector<Batch::Change>>(select.bytes(1))) {
      if (change.value) {
        connection.prepare("INSERT OR REPLACE INTO state VALUES (?, ?)")
            .bind(change.key)
            .bind(*change.value)
            .step();
      } else {
        connection.prepare("DELETE FROM state WHERE key = ?").bind(change.key).step();
      }
    }
  }
}

void set_old_tables_aside(SqliteConnection& connection) {
  connection.script("BEGIN IMMEDIATE");
  fold_old_journal(connection);
  connection.script(
      "DROP TABLE journal; ALTER TABLE records RENAME TO old_records;"
      "ALTER TABLE evidence RENAME TO old_evidence; ALTER TABLE state RENAME TO old_state");
  add_tables(connection);
  connection.script("COMMIT");
}

// One commit that moves the start of an old table into the new ones. Each returns false, with
// nothing done, once its table is empty.
class UpgradeStep final : public SqliteSession {
 public:
  UpgradeStep(SqliteConnection& connection, SqliteCaches& caches)
      : SqliteSession(caches), connection_(connection) {
    connection.prepare("BEGIN IMMEDIATE").step();
  }
  ~UpgradeStep() override { connection_.roll_back(); }

  bool move_entries() {
    std::vector<Entry> entries;
    std::size_t bytes = 0;
    for (auto select =
             connection_.prepare("SELECT r.idx, line, labels, body FROM old_records r"
                                 " LEFT JOIN old_evidence e ON e.idx = r.idx AND NOT erased"
                                 " WHERE r.idx >= 0 ORDER BY r.idx");
         bytes < kUpgradeStep && select.step();) {
      entries.push_back({select.number(0), std::string(select.bytes(1)),
                         std::string(select.bytes(2)), std::string(select.bytes(3))});
      bytes += sizeof(Entry) + entries.back().line.size() + entries.back().evidence.size();
    }
    if (entries.empty()) return false;
    connection_.prepare("DELETE FROM old_records WHERE idx <= ?").bind(entries.back().index).step();
    connection_.prepare("DELETE FROM old_evidence WHERE idx <= ?")
        .bind(entries.back().index)
        .step();
    Batch batch;
    for (const Entry& entry : entries) {
      batch.entries.push_back({entry.index, entry.line, entry.labels, entry.evidence});
    }
    return commit(batch);
  }

  bool move_rows() {
    std::vector<Row> rows;
    std::size_t bytes = 0;
    // Format 1 never finds a row whose key is no blob.
    for (auto select =
             connection_.prepare("SELECT key, value FROM old_state WHERE key >= x'' ORDER BY key");
         bytes < kUpgradeStep && select.step();) {
      rows.push_back({std::string(select.bytes(0)), std::string(select.bytes(1))});
      bytes += sizeof(Row) + rows.back().key.size() + rows.back().value.size();
    }
    if (rows.empty()) return false;
    connection_.prepare("DELETE FROM old_state WHERE key <= ?").bind(rows.back().key).step();
    Batch batch;
    for (const Row& row : rows) batch.rows.push_back({row.key, row.value});
    return commit(batch);
  }

 private:
  SqliteConnection& connection() override { return connection_; }
  [[nodiscard]] std::size_t journal_limit() const override { return 0; }

  SqliteConnection& connection_;
};

}  // namespace

void create_sqlite_tables(SqliteConnection& connection) {
  connection.script("BEGIN");
  add_tables(connection);
  connection.script("COMMIT");
}

void check_sqlite_format(SqliteConnection& connection, const std::string& path) {
  if (connection.number("PRAGMA application_id") != kApplicationId) {
    fail(Fault::store, "{} is not a Writgate store", inert(path));
  }
  check_format(inert(path), connection.number("PRAGMA user_version"));
}

bool needs_sqlite_upgrade(SqliteConnection& connection) {
  return connection.number("PRAGMA application_id") == kApplicationId &&
         (connection.number("PRAGMA user_version") == 1 ||
          connection.number("SELECT 1 FROM sqlite_schema WHERE name = 'old_records'") == 1);
}

void upgrade_sqlite_tables(SqliteConnection& connection) {
  if (!needs_sqlite_upgrade(connection)) return;
  if (connection.number("PRAGMA user_version") == 1) set_old_tables_aside(connection);
  SqliteCaches caches;
  while (UpgradeStep(connection, caches).move_entries()) {
  }
  while (UpgradeStep(connection, caches).move_rows()) {
  }
  // Only a rebuilt file can shrink in steps. Rebuilding also clears the old copies of evidence.
  connection.script(R"(
      DELETE FROM old_evidence; PRAGMA auto_vacuum = INCREMENTAL; VACUUM;
      PRAGMA secure_delete = ON; BEGIN IMMEDIATE;
      DROP TABLE old_records; DROP TABLE old_evidence; DROP TABLE old_state; COMMIT;
      PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE))");
}

}  // namespace wg::store
