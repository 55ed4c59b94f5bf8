#include "store/sqlite_journal.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <memory_resource>

#include "base/error.hpp"
#include "base/pack.hpp"
#include "store/sort_key.hpp"

namespace wg::store {
namespace {

// Bounds the pause for a fold, and what a process reads before its first request.
constexpr std::size_t kMaxJournalBytes = std::size_t{1} << 20;

void write_row(SqliteConnection& connection, const Batch::Change& change) {
  if (change.value) {
    connection.prepare("INSERT OR REPLACE INTO state VALUES (?, ?)")
        .bind(change.key)
        .bind(*change.value)
        .step();
  } else {
    connection.prepare("DELETE FROM state WHERE key = ?").bind(change.key).step();
  }
}

}  // namespace

// Every version of every row in a journal, so that it serves each snapshot of that journal.
// Commits are numbered from 1 after each fold. Each has a random token, which tells it from the
// commit of that number in any other journal.
class JournalIndex {
 public:
  [[nodiscard]] bool holds(std::uint64_t commit, std::uint64_t token) const {
    const std::lock_guard lock(mutex_);
    return commit >= 1 && commit <= tokens_.size() && tokens_[commit - 1] == token;
  }

  [[nodiscard]] std::size_t bytes() const {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

  // Reads the commits that it lacks. False if the connection's journal does not continue this one.
  bool extend(SqliteConnection& connection) {
    const std::lock_guard lock(mutex_);
    auto select = connection.prepare(
        "SELECT number, token, changes FROM recent WHERE number >= ? ORDER BY number");
    select.bind(std::uint64_t{tokens_.size()});
    const auto token = [&] { return static_cast<std::uint64_t>(select.number(1)); };
    if (!tokens_.empty() && !(select.step() && token() == tokens_.back())) return false;
    while (select.step()) {
      if (select.number(0) != std::ssize(tokens_) + 1) {
        fail(Fault::store, "the store's journal has lost a commit; restore a backup");
      }
      add(select.bytes(2));
      tokens_.push_back(token());
    }
    return true;
  }

  [[nodiscard]] std::optional<Batch::Change> find(std::string_view key,
                                                  std::uint64_t commits) const {
    const std::lock_guard lock(mutex_);
    const auto row = rows_.find(SortKey(key));
    return row != rows_.end() ? change_at(*row, commits) : std::nullopt;
  }

  [[nodiscard]] std::vector<Batch::Change> changes(std::string_view from, std::string_view to,
                                                   std::size_t limit, std::uint64_t commits) const {
    const std::lock_guard lock(mutex_);
    std::vector<Batch::Change> found;
    for (auto row = rows_.lower_bound(SortKey(from));
         limit > 0 && row != rows_.end() && row->first.text < to; ++row) {
      if (const auto change = change_at(*row, commits)) {
        found.push_back(*change);
        if (change->value) --limit;
      }
    }
    return found;
  }

 private:
  struct Version {
    std::uint64_t commit;
    std::optional<std::string_view> value;
    const Version* older;
  };
  using Rows = std::pmr::map<SortKey, const Version*>;

  static std::optional<Batch::Change> change_at(const Rows::value_type& row,
                                                std::uint64_t commits) {
    const Version* version = row.second;
    while (version != nullptr && version->commit > commits) version = version->older;
    if (version == nullptr) return std::nullopt;
    return Batch::Change{row.first.text, version->value};
  }

  void add(std::string_view packed) {
    std::pmr::polymorphic_allocator<> memory(&arena_);
    char* kept = memory.allocate_object<char>(packed.size());
    std::copy(packed.begin(), packed.end(), kept);
    for (const auto& change : unpack<std::vector<Batch::Change>>({kept, packed.size()})) {
      const Version*& newest = rows_[SortKey(change.key)];
      newest = memory.new_object<Version>(Version{tokens_.size() + 1, change.value, newest});
    }
    bytes_ += packed.size();
  }

  mutable std::mutex mutex_;
  std::pmr::monotonic_buffer_resource arena_;
  Rows rows_{&arena_};
  std::vector<std::uint64_t> tokens_;
  std::size_t bytes_ = 0;
};

std::optional<Batch::Change> Journal::find(std::string_view key) const {
  return index_ ? index_->find(key, commits_) : std::nullopt;
}

std::vector<Batch::Change> Journal::changes(std::string_view from, std::string_view to,
                                            std::size_t limit) const {
  return index_ ? index_->changes(from, to, limit, commits_) : std::vector<Batch::Change>();
}

bool Journal::append(SqliteConnection& connection, const std::vector<Batch::Change>& rows) const {
  const std::string packed = pack(rows);
  if (packed.size() + (index_ ? index_->bytes() : 0) > kMaxJournalBytes) return false;
  std::uint64_t token = 0;
  std::memcpy(&token, random_bytes(sizeof token).data(), sizeof token);
  connection.prepare("INSERT INTO recent VALUES (?, ?, ?)")
      .bind(commits_ + 1)
      .bind(token)
      .bind(packed)
      .step();
  return true;
}

void Journal::fold(SqliteConnection& connection, const std::vector<Batch::Change>& rows) const {
  if (index_) connection.prepare("DELETE FROM recent").step();
  for (const auto& change : changes("", prefix_end(""), std::numeric_limits<std::size_t>::max())) {
    write_row(connection, change);
  }
  for (const auto& change : rows) write_row(connection, change);
}

Journal JournalCache::open(SqliteConnection& connection) {
  // Taken before the snapshot starts, so that a fold just after cannot replace it.
  std::unique_lock lock(mutex_);
  std::shared_ptr<JournalIndex> index = latest_;
  lock.unlock();

  auto last = connection.prepare("SELECT number, token FROM recent ORDER BY number DESC LIMIT 1");
  if (!last.step()) return {};
  const auto commits = static_cast<std::uint64_t>(last.number(0));
  const auto serves = [&] { return index && index->holds(commits, last.number(1)); };
  if (serves()) return {index, commits};

  lock.lock();
  // An index that an exception leaves half extended is not put back.
  index = std::move(latest_);
  if (!serves() && !(index && index->extend(connection))) {
    index = std::make_shared<JournalIndex>();
    index->extend(connection);
  }
  if (!serves()) fail(Fault::store, "the store's journal is damaged; restore a backup");
  latest_ = index;
  return {index, commits};
}

}  // namespace wg::store
