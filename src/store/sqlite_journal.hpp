#pragma once

#include <memory>
#include <mutex>

#include "store/sqlite_connection.hpp"
#include "store/store.hpp"

// A commit's changes to rows fall on pages all over the `state` table. So a commit appends them to
// the `journal` table as one value, and about a megabyte of them is folded into `state` at a time.
// A row is then its latest change in the journal, or else what `state` holds.
namespace wg::store {

class JournalIndex;

// The journal as one SQLite transaction sees it. What it lends lasts as long as it does.
class Journal {
 public:
  Journal() = default;
  Journal(std::shared_ptr<const JournalIndex> index, std::uint64_t commits)
      : index_(std::move(index)), commits_(commits) {}

  [[nodiscard]] std::optional<Batch::Change> find(std::string_view key) const;
  // The latest changes to keys with from <= key < to, in order, until `limit` rows are present.
  [[nodiscard]] std::vector<Batch::Change> changes(std::string_view from, std::string_view to,
                                                   std::size_t limit) const;
  // False, with nothing written, when it is time to fold.
  [[nodiscard]] bool append(SqliteConnection& connection,
                            const std::vector<Batch::Change>& rows) const;
  // Moves the journal, and then `rows`, into `state`.
  void fold(SqliteConnection& connection, const std::vector<Batch::Change>& rows) const;

 private:
  std::shared_ptr<const JournalIndex> index_;  // null when the journal is empty
  std::uint64_t commits_ = 0;
};

// Lets all the connections of a process share one index, and read each commit only once.
class JournalCache {
 public:
  // `connection` must be in a transaction.
  Journal open(SqliteConnection& connection);

 private:
  std::mutex mutex_;
  std::shared_ptr<JournalIndex> latest_;
};

}  // namespace wg::store
