#pragma once

#include "store/sqlite_connection.hpp"
#include "store/sqlite_journal.hpp"
#include "store/store.hpp"

namespace wg::store {

void create_sqlite_tables(SqliteConnection& connection);
void upgrade_sqlite_tables(SqliteConnection& connection);
// Refuses a file that is not a store, or is of a newer format.
void check_sqlite_format(SqliteConnection& connection, const std::string& path);

// The store's queries, in one SQLite transaction on a borrowed connection. Whoever lends the
// connection rolls it back afterwards.
class SqliteSession : public Transaction {
 public:
  explicit SqliteSession(JournalCache& journals) : journals_(journals) {}

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  bool commit(const Batch& batch) override;

 private:
  virtual SqliteConnection& connection() = 0;
  // Whether a commit leaves the journal empty, however little it holds.
  [[nodiscard]] virtual bool folds() const { return true; }
  const Journal& journal();

  JournalCache& journals_;
  std::optional<Journal> journal_;
};

}  // namespace wg::store
