#pragma once

#include "store/sqlite_connection.hpp"
#include "store/sqlite_journal.hpp"
#include "store/sqlite_runs.hpp"
#include "store/store.hpp"

namespace wg::store {

// What the sessions of one store share.
struct SqliteCaches {
  JournalCache journal;
  RunsCache runs;
};

// The store's queries, in one SQLite transaction on a borrowed connection. Whoever lends the
// connection begins the transaction, and rolls it back afterwards.
class SqliteSession : public Transaction {
 public:
  explicit SqliteSession(SqliteCaches& caches) : caches_(caches) {}

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  bool commit(const Batch& batch) override;

 protected:
  // Bounds the pause for a flush, and what a process reads before its first request.
  static constexpr std::size_t kFullJournal = std::size_t{1} << 20;

 private:
  virtual SqliteConnection& connection() = 0;
  // The most bytes that a commit leaves in the journal.
  [[nodiscard]] virtual std::size_t journal_limit() const { return kFullJournal; }
  const JournalHead& head();
  const Journal& journal();
  const Runs& runs();
  void flush(JournalHead& next, std::vector<Batch::Change> rows);

  SqliteCaches& caches_;
  std::optional<JournalHead> head_;
  std::optional<Journal> journal_;
  std::optional<Runs> runs_;
};

}  // namespace wg::store
