#pragma once

#include <map>

#include "store/postgres_pool.hpp"
#include "store/store.hpp"

namespace wg::store {

// The store's queries, in one PostgreSQL transaction. It starts with its first read, so that the
// lock, the clock and all the rows that were asked for take one round trip.
class PostgresSession final : public Transaction {
 public:
  // A writer that sends nothing for `longest_stall` loses its connection, and with it the lock.
  // A reader has none.
  PostgresSession(PostgresPool& pool, std::optional<Duration> longest_stall)
      : pool_(pool), longest_stall_(longest_stall) {}
  ~PostgresSession() override;

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  void prefetch(const std::vector<std::string>& keys) override;
  std::optional<Time> now() override;
  bool commit(const Batch& batch) override;

 private:
  using Parameters = std::initializer_list<std::string_view>;

  // One round trip, for the hinted rows and for `sql`, which may be null.
  std::optional<PostgresRows> ask(const char* sql, Parameters parameters = {});
  std::vector<PostgresRows> first_trip(const char* sql, Parameters parameters);
  std::vector<PostgresRows> trip(const char* sql, Parameters parameters);
  PostgresConnection& connection();
  // Returns false when `visit` does.
  bool scan_between(const Scan& scan, std::uint64_t first, std::uint64_t end, const Visitor& visit);

  PostgresPool& pool_;
  const std::optional<Duration> longest_stall_;
  std::optional<PostgresPool::Lease> lease_;
  std::optional<Time> now_;  // once it has started
  bool ended_ = false;
  std::vector<std::string> hinted_;
  std::map<std::string, std::optional<std::string>, std::less<>> fetched_;
  std::map<std::pair<std::string, std::string>, std::vector<Row>> first_rows_;  // by their range
};

}  // namespace wg::store
