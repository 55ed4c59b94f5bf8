#pragma once

#include <set>

#include "store/postgres_cache.hpp"
#include "store/postgres_commit.hpp"

namespace wg::store {

// An optimistic transaction. It holds nothing at the server, not even a connection, between calls.
class PostgresTransaction final : public Transaction {
 public:
  PostgresTransaction(PostgresPool& writers, PostgresPool& readers, PostgresCache& cache,
                      const CommitOptions& options)
      : writers_(writers), readers_(readers), cache_(cache), options_(options) {}

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  void prefetch(const std::vector<std::string>& keys) override;
  void prefetch_first(const std::vector<RowFetcher::Bounds>& ranges) override;
  std::optional<Time> now() override;
  void confirm() override;

  [[nodiscard]] bool is_shared() const override { return true; }
  void presume_absent(const std::vector<std::string>& keys) override;
  std::optional<std::string> peek(std::string_view key) override;
  Reader& latest() override { return latest_; }
  bool commit(const Batch& batch) override;

 private:
  // What it is told to prefetch answers one read each, as of the trip that fetched it.
  class Latest final : public Reader {
   public:
    explicit Latest(PostgresTransaction& owner) : owner_(owner) {}
    std::optional<std::string> get(std::string_view key) override;
    std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override {
      return owner_.range(from, to, limit);
    }
    void scan(const Scan& scan, const Visitor& visit) override { owner_.scan(scan, visit); }
    void prefetch(const std::vector<std::string>& keys) override;
    void prefetch_first(const std::vector<RowFetcher::Bounds>& ranges) override {
      owner_.prefetch_first(ranges);
    }
    std::optional<Time> now() override { return owner_.cache_.time(); }

   private:
    PostgresTransaction& owner_;
    std::set<std::string, std::less<>> hinted_;
  };

  // One round trip, for all that was hinted and for `range`.
  std::vector<Row> fetch(const std::optional<RowFetcher::Range>& range = std::nullopt);
  // A failure of the store ends the transaction, whoever catches it.
  template <typename Action>
  auto at_server(const Action& action);

  PostgresPool& writers_;
  PostgresPool& readers_;
  PostgresCache& cache_;
  const CommitOptions options_;
  Latest latest_{*this};
  RowFetcher fetcher_;
  RowFetcher::Answer fetched_;
  std::set<std::string, std::less<>> presumed_;
  Premises premises_;
  Premises::Values queue_rows_;  // that `get` gave
  std::optional<Error> failure_;
};

}  // namespace wg::store
