#include "store/sqlite_journal.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>

#include "base/error.hpp"
#include "base/pack.hpp"
#include "store/sort_key.hpp"
#include "store/sqlite_hash.hpp"

namespace wg::store {

// Every version of every row in a journal, so that it serves each snapshot of that journal.
// Commits are numbered from 1 after each flush. Each has a random token, which tells it from the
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
        "SELECT number, token, changes FROM commits WHERE number >= ? ORDER BY number");
    select.bind(std::uint64_t{tokens_.size()});
    if (!tokens_.empty() && !(select.step() && select.number(1) == tokens_.back())) return false;
    while (select.step()) {
      if (select.number(0) != tokens_.size() + 1) {
        fail(Fault::store, "the store's journal has lost a commit; restore a backup");
      }
      add(select.bytes(2));
      tokens_.push_back(select.number(1));
    }
    return true;
  }

  [[nodiscard]] std::optional<Batch::Change> find(std::string_view key,
                                                  std::uint64_t commits) const {
    const std::lock_guard lock(mutex_);
    const auto row = rows_.find(SortKey(key));
    return row != rows_.end() ? change_at(*row, commits) : std::nullopt;
  }

  [[nodiscard]] std::vector<Batch::Change> changes(std::string_view from,
                                                   std::optional<std::string_view> to,
                                                   std::size_t limit, std::uint64_t commits) const {
    const std::lock_guard lock(mutex_);
    std::vector<Batch::Change> found;
    for (auto row = rows_.lower_bound(SortKey(from));
         limit > 0 && row != rows_.end() && (!to || row->first.text < *to); ++row) {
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

JournalHead JournalHead::read(SqliteConnection& connection) {
  auto last = connection.prepare(
      "SELECT number, token, flushes, segments, indexed_end, evidence_end FROM commits"
      " ORDER BY number DESC LIMIT 1");
  if (!last.step()) fail(Fault::store, "the store's journal is empty; restore a backup");
  return {last.number(0),
          last.number(1),
          {last.number(2), last.number(3)},
          {last.number(4), last.number(5)}};
}

void JournalHead::append(SqliteConnection& connection, std::string_view changes) const {
  connection.prepare("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)")
      .bind(commit + 1)
      .bind(random_token())
      .bind(runs.flushes)
      .bind(runs.token)
      .bind(log.indexed)
      .bind(log.evidence)
      .bind(changes)
      .step();
}

void JournalHead::clear(SqliteConnection& connection) {
  connection.prepare("DELETE FROM commits").step();
  commit = 0;
}

std::optional<Batch::Change> Journal::find(std::string_view key) const {
  return index_->find(key, commits_);
}

std::vector<Batch::Change> Journal::changes(std::string_view from,
                                            std::optional<std::string_view> to,
                                            std::size_t limit) const {
  return index_->changes(from, to, limit, commits_);
}

std::size_t Journal::bytes() const { return index_->bytes(); }

Journal JournalCache::open(SqliteConnection& connection, const JournalHead& head) {
  const std::lock_guard lock(mutex_);
  const auto serves = [&](const auto& index) {
    return index && index->holds(head.commit, head.token);
  };
  if (serves(latest_)) return {latest_, head.commit};

  // An index that an exception leaves half extended is not put back.
  std::shared_ptr<JournalIndex> index = std::move(latest_);
  if (!index || !index->extend(connection)) {
    index = std::make_shared<JournalIndex>();
    index->extend(connection);
  }
  if (!serves(index)) fail(Fault::store, "the store's journal is damaged; restore a backup");
  latest_ = index;
  return {index, head.commit};
}

}  // namespace wg::store
