#pragma once

#include <memory>
#include <mutex>

#include "store/sqlite_connection.hpp"
#include "store/sqlite_entries.hpp"
#include "store/sqlite_runs.hpp"
#include "store/store.hpp"

// A commit's changes to rows fall all over the range of keys. So a commit appends them to the
// journal, the table `commits`, as one value, and about a megabyte of them at a time is flushed
// into a sorted run. A row is then its latest change in the journal, or else what the runs hold.
namespace wg::store {

// The last commit, which also says where the rest of the file stands.
struct JournalHead {
  static JournalHead read(SqliteConnection& connection);
  // `changes` are a packed vector of Batch::Change.
  void append(SqliteConnection& connection, std::string_view changes) const;
  // A commit must follow.
  void clear(SqliteConnection& connection);

  std::uint64_t commit = 0;
  std::uint64_t token = 0;
  RunsVersion runs;
  LogEnds log;
};

class JournalIndex;

// The journal as one SQLite transaction sees it. What it lends lasts as long as it does.
class Journal {
 public:
  Journal(std::shared_ptr<const JournalIndex> index, std::uint64_t commits)
      : index_(std::move(index)), commits_(commits) {}

  [[nodiscard]] std::optional<Batch::Change> find(std::string_view key) const;
  // The latest changes to keys with from <= key < to, in order, until `limit` rows are present.
  [[nodiscard]] std::vector<Batch::Change> changes(std::string_view from,
                                                   std::optional<std::string_view> to,
                                                   std::size_t limit) const;
  [[nodiscard]] std::size_t bytes() const;

 private:
  std::shared_ptr<const JournalIndex> index_;
  std::uint64_t commits_;
};

// Lets all the connections of a process share one index, and read each commit only once.
class JournalCache {
 public:
  // `connection` must be in the transaction that read `head`.
  Journal open(SqliteConnection& connection, const JournalHead& head);

 private:
  std::mutex mutex_;
  std::shared_ptr<JournalIndex> latest_;
};

}  // namespace wg::store
