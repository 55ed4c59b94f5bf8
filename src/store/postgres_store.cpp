#include "store/postgres_store.hpp"

#include <atomic>

#include "base/pack.hpp"
#include "store/postgres_scrub.hpp"
#include "store/postgres_snapshot.hpp"
#include "store/postgres_tables.hpp"
#include "store/postgres_transaction.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kUsualReaders = 8;
constexpr std::size_t kMostReaders = 24;
constexpr std::size_t kUsualWriters = 6;
constexpr std::size_t kMostWriters = 12;
constexpr std::size_t kCacheBytes = std::size_t{16} << 20;
constexpr Duration kLongestRewrite = std::chrono::hours(6);

class PostgresStore final : public Store {
 public:
  PostgresStore(const std::string& url, Opening opening, const PostgresWaits& waits)
      : address_(url), waits_(waits) {
    if (opening != Opening::existing) {
      PostgresConnection owner(address_,
                               opening == Opening::create ? waits.silence : kLongestRewrite);
      (opening == Opening::create ? create_postgres_tables : upgrade_postgres_tables)(owner);
    }
    // This sets the clock, and refuses a wrong address or a foreign database now.
    PostgresSnapshot(writers_, cache_).now();
  }

  std::unique_ptr<Reader> read() override {
    return std::make_unique<PostgresSnapshot>(readers_, cache_);
  }
  std::unique_ptr<Transaction> write() override {
    return std::make_unique<PostgresTransaction>(writers_, readers_, cache_,
                                                 CommitOptions{waits_.lock, trusted_});
  }
  void scrub() override {
    scrub_postgres([this] { return connect(kLongestRewrite); }, waits_.scrub);
  }

  [[nodiscard]] bool is_shared() const override { return true; }
  void follow(const std::shared_ptr<const Clock>& clock) override { cache_.follow(clock); }
  void trust_storage() override { trusted_ = true; }
  bool take_turn_at_queue(Duration period) override {
    const ForkGuard guard;
    const auto take_turn = [&](PostgresConnection& db) {
      return db.ask("CALL @writgate_take_turn($1, $2, NULL)",
                    {db.schema(), big_endian(period.count())});
    };
    // Beside a caller's commit, the writers' pool would open one more connection for this.
    return PostgresPool::Lease(readers_).start(take_turn).number(0, 0) != 0;
  }

 private:
  [[nodiscard]] PostgresPool::ConnectionPtr connect(Duration patience) const {
    auto connection = std::make_unique<PostgresConnection>(address_, patience);
    if (connection->ask("SELECT pg_is_in_recovery()").number(0, 0) != 0) {
      fail(Fault::store, "{} is a standby, which may be behind; use its primary", address_.label);
    }
    const auto format = postgres_format(*connection);
    if (!format) {
      fail(Fault::store, "{} holds no Writgate store that this role can see", address_.label);
    }
    if (format == 1) {
      fail(Fault::store,
           "the store {} is from Writgate 0.1; run `writgate store upgrade` as the tables' owner",
           address_.label);
    }
    check_format(address_.label, *format);
    return connection;
  }

  const PostgresAddress address_;
  const PostgresWaits waits_;
  std::atomic<bool> trusted_ = false;
  PostgresCache cache_{kCacheBytes};
  PostgresPool readers_{[this] { return connect(waits_.silence); }, kUsualReaders, kMostReaders,
                        waits_.lock};
  PostgresPool writers_{[this] { return connect(waits_.silence); }, kUsualWriters, kMostWriters,
                        waits_.lock};
};

}  // namespace

std::unique_ptr<Store> open_postgres(const std::string& url, Opening opening,
                                     const PostgresWaits& waits) {
  return std::make_unique<PostgresStore>(url, opening, waits);
}

}  // namespace wg::store
