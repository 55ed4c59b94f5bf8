#include "store/postgres_transaction.hpp"

#include "store/postgres_snapshot.hpp"

namespace wg::store {

template <typename Action>
auto PostgresTransaction::at_server(const Action& action) {
  if (failure_) throw Error(*failure_);
  try {
    return action();
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

std::vector<Row> PostgresTransaction::fetch(const std::optional<RowFetcher::Range>& range) {
  RowFetcher::Answer answer = fetcher_.take(at_server([&] {
    return PostgresPool::Lease(writers_).start([&](PostgresConnection& db) {
      fetcher_.ask(db, range);
      return std::move(db.trip().back());
    });
  }));
  const auto learn = [&](const std::string& key, const RowFetcher::Value& value) {
    if (!is_queue_key(key)) cache_.put(key, value);
  };
  // A row that a range has shown is likely to be read next, and is newer than any fetched before.
  const auto learn_rows = [&](const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      learn(row.key, row.value);
      if (fetched_.rows.contains(row.key)) fetched_.rows[row.key] = row.value;
    }
  };
  learn_rows(answer.range);
  for (auto& [bounds, rows] : answer.firsts) {
    learn_rows(rows);
    fetched_.firsts[bounds] = std::move(rows);
  }
  for (auto& [key, value] : answer.rows) {
    learn(key, value);
    fetched_.rows[key] = std::move(value);
  }
  fetched_.stamps.merge(answer.stamps);  // the first that it saw of each
  return std::move(answer.range);
}

std::optional<std::string> PostgresTransaction::get(std::string_view key) {
  Premises::Values& given = is_queue_key(key) ? queue_rows_ : premises_.rows;
  if (const auto known = given.find(key); known != given.end()) return known->second;
  std::string name(key);
  if (!fetched_.rows.contains(key)) {
    if (auto cached = cache_.find(name)) return given[name] = std::move(*cached);
    if (presumed_.contains(key)) return given[name] = std::nullopt;
    fetcher_.hint(name);
    fetch();
  }
  return given[name] = fetched_.rows.at(name);
}

std::optional<std::string> PostgresTransaction::peek(std::string_view key) {
  return cache_.find(std::string(key)).value_or(std::nullopt);
}

std::vector<Row> PostgresTransaction::range(std::string_view from, std::string_view to,
                                            std::size_t limit) {
  if (limit != 1) return fetch({{from, to, limit}});
  const RowFetcher::Bounds bounds(from, to);
  if (!fetched_.firsts.contains(bounds)) {
    fetcher_.hint(bounds);
    fetch();
  }
  return std::move(fetched_.firsts.extract(bounds).mapped());
}

// What the visitor throws is its own affair, so this is not `at_server`. No check rests on a scan.
void PostgresTransaction::scan(const Scan& scan, const Visitor& visit) {
  PostgresSnapshot(readers_, cache_).scan(scan, visit);
}

// Rows that are remembered are hinted too. If there is a trip, that spares a conflict.
void PostgresTransaction::prefetch(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (!premises_.rows.contains(key) && !fetched_.rows.contains(key)) fetcher_.hint(key);
  }
}

void PostgresTransaction::prefetch_first(const std::vector<RowFetcher::Bounds>& ranges) {
  for (const RowFetcher::Bounds& bounds : ranges) {
    fetched_.firsts.erase(bounds);
    fetcher_.hint(bounds);
  }
}

void PostgresTransaction::presume_absent(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (!is_queue_key(key)) presumed_.insert(key);
  }
}

std::optional<Time> PostgresTransaction::now() {
  if (!premises_.now) premises_.now = cache_.time();
  return premises_.now;
}

void PostgresTransaction::confirm() {
  if (!commit({})) fail(Fault::store, "what was read from the store has changed; try again");
}

bool PostgresTransaction::commit(const Batch& batch) {
  // Whoever takes a value out of the queue has acted on it, however they read it.
  for (const auto& [key, value] : queue_rows_) premises_.stamps[key] = fetched_.stamps.at(key);
  for (const Batch::Change& change : batch.rows) {
    const auto seen = fetched_.stamps.find(change.key);
    if (seen != fetched_.stamps.end()) premises_.stamps.insert(*seen);
  }
  CommitAnswer answer =
      at_server([&] { return commit_to_postgres(writers_, premises_, batch, options_); });
  failure_.emplace(Fault::store, "this transaction with the store has ended");

  cache_.set_time(answer.clock);
  for (auto& [key, value] : answer.present) cache_.put(std::move(key), std::move(value));
  if (!answer.stored) return false;
  for (const Batch::Change& change : batch.rows) {
    if (is_queue_key(change.key)) continue;
    cache_.put(std::string(change.key), RowFetcher::Value(change.value));
  }
  return true;
}

void PostgresTransaction::Latest::prefetch(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    owner_.fetched_.rows.erase(key);
    owner_.fetcher_.hint(key);
    hinted_.insert(key);
  }
}

std::optional<std::string> PostgresTransaction::Latest::get(std::string_view key) {
  const std::string name(key);
  if (hinted_.erase(name) == 0 || !owner_.fetched_.rows.contains(key)) {
    owner_.fetcher_.hint(name);
    owner_.fetch();
  }
  return owner_.fetched_.rows.at(name);
}

}  // namespace wg::store
