#include "store/postgres_snapshot.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kMaxFetched = 16384;

}  // namespace

PostgresSnapshot::~PostgresSnapshot() {
  if (lease_ && lease_->connection() != nullptr && !ended_) lease_->connection()->roll_back();
}

PostgresConnection& PostgresSnapshot::connection() {
  PostgresConnection* open = lease_ ? lease_->connection() : nullptr;
  if (ended_ || open == nullptr || !open->is_fit()) {
    fail(Fault::store, "this transaction with the store has ended");
  }
  return *open;
}

PostgresRows PostgresSnapshot::first_trip(const Request& request) {
  const auto begin = [&](PostgresConnection& db) {
    db.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    // A scrub swaps in copies of the evidence and labels, which look empty to an earlier snapshot.
    db.queue("LOCK @writgate_evidence IN ACCESS SHARE MODE");
    db.queue("SELECT * FROM @writgate_begin($1)", {db.schema()});
    request(db);
    return db.trip();
  };
  std::vector<PostgresRows> answers = lease_.emplace(pool_).start(begin);
  // A fenced server may be behind. A new connection looks for the one that the URL asks for.
  if (answers.front().number(0, 1) != 0) answers = begin(lease_->reconnect());
  now_ = answers.front().time(0, 0);
  cache_.set_time(*now_);
  return std::move(answers.back());
}

PostgresRows PostgresSnapshot::trip(const Request& request) {
  if (!lease_ && !ended_) return first_trip(request);
  request(connection());
  return std::move(lease_->connection()->trip().back());
}

std::vector<Row> PostgresSnapshot::fetch(const std::optional<RowFetcher::Range>& range) {
  const bool is_fresh = !now_;
  RowFetcher::Answer answer =
      fetcher_.take(trip([&](PostgresConnection& db) { fetcher_.ask(db, range); }));
  for (const auto& [key, value] : answer.rows) {
    if (is_fresh && !is_queue_key(key)) cache_.put(key, value);
  }
  if (fetched_.rows.size() + fetched_.firsts.size() > kMaxFetched) fetched_ = {};
  fetched_.rows.merge(answer.rows);
  fetched_.firsts.merge(answer.firsts);
  return std::move(answer.range);
}

void PostgresSnapshot::prefetch(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (!fetched_.rows.contains(key)) fetcher_.hint(key);
  }
}

void PostgresSnapshot::prefetch_first(const std::vector<RowFetcher::Bounds>& ranges) {
  for (const RowFetcher::Bounds& bounds : ranges) {
    if (!fetched_.firsts.contains(bounds)) fetcher_.hint(bounds);
  }
}

std::optional<Time> PostgresSnapshot::now() {
  if (!now_) fetch(std::nullopt);
  return now_;
}

std::optional<std::string> PostgresSnapshot::get(std::string_view key) {
  if (!fetched_.rows.contains(key)) {
    fetcher_.hint(std::string(key));
    fetch(std::nullopt);
  }
  return fetched_.rows.find(key)->second;
}

std::vector<Row> PostgresSnapshot::range(std::string_view from, std::string_view to,
                                         std::size_t limit) {
  if (limit != 1) return fetch({{from, to, limit}});
  const RowFetcher::Bounds bounds(from, to);
  if (!fetched_.firsts.contains(bounds)) {
    fetcher_.hint(bounds);
    fetch(std::nullopt);
  }
  return fetched_.firsts.at(bounds);
}

PostgresQuery PostgresSnapshot::query() {
  return [this](std::string_view sql, const PostgresConnection::Parameters& parameters) {
    return trip([&](PostgresConnection& db) { db.queue(sql, parameters); });
  };
}

void PostgresSnapshot::scan(const Scan& scan, const Visitor& visit) {
  scan_postgres(query(), scan, visit, entries_);
}

void PostgresSnapshot::prefetch_entries(const std::vector<std::uint64_t>& indexes) {
  entries_ = fetch_postgres_entries(query(), indexes);
}

// It waits in the reader's own transaction, which a crash that lost what it read would have ended.
void PostgresSnapshot::confirm() {
  if (lease_) {
    PostgresConnection& db = connection();
    db.queue("SELECT writgate_barrier()");
    db.queue("COMMIT");
    db.trip();
    ended_ = true;
    db.require_no_warning();
  }
  ended_ = true;
  lease_.reset();
}

}  // namespace wg::store
