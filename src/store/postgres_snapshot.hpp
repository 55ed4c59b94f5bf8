#pragma once

#include "store/postgres_cache.hpp"
#include "store/postgres_log.hpp"
#include "store/postgres_pool.hpp"
#include "store/postgres_rows.hpp"

namespace wg::store {

// A reader, in one PostgreSQL transaction. It starts with its first read, so that the clock and all
// the rows that were asked for take one round trip.
class PostgresSnapshot final : public Reader {
 public:
  PostgresSnapshot(PostgresPool& pool, PostgresCache& cache) : pool_(pool), cache_(cache) {}
  ~PostgresSnapshot() override;

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  void prefetch(const std::vector<std::string>& keys) override;
  void prefetch_first(const std::vector<RowFetcher::Bounds>& ranges) override;
  void prefetch_entries(const std::vector<std::uint64_t>& indexes) override;
  std::optional<Time> now() override;
  void confirm() override;

 private:
  using Request = std::function<void(PostgresConnection&)>;

  // One round trip, for the statements that `request` queues. Returns the last answer.
  PostgresRows trip(const Request& request);
  PostgresRows first_trip(const Request& request);
  std::vector<Row> fetch(const std::optional<RowFetcher::Range>& range);
  PostgresConnection& connection();
  PostgresQuery query();

  PostgresPool& pool_;
  PostgresCache& cache_;
  std::optional<PostgresPool::Lease> lease_;
  std::optional<Time> now_;  // once it has started
  bool ended_ = false;
  RowFetcher fetcher_;
  RowFetcher::Answer fetched_;
  Entries entries_;
};

}  // namespace wg::store
