#include "store/postgres_store.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/pack.hpp"
#include "store/postgres_session.hpp"
#include "store/postgres_tables.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kUsualReaders = 8;
constexpr std::size_t kMostReaders = 24;
constexpr Duration kLongestRewrite = std::chrono::hours(6);

// Every query walks a primary key. A plan made while the tables were small would not, and would be
// kept as they grew. The server also looks out for hosts that vanish.
constexpr const char* kSetUpSession = R"(
    SELECT set_config(name, setting, false) FROM (VALUES
      ('lock_timeout', $1::int8::text), ('client_min_messages', 'warning'),
      ('plan_cache_mode', 'force_generic_plan'), ('jit', 'off'), ('enable_seqscan', 'off'),
      ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'),
      ('enable_sort', 'off'), ('max_parallel_workers_per_gather', '0'),
      ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),
      ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '25s')) AS wanted (name, setting))";

class PostgresStore final : public Store {
 public:
  PostgresStore(const std::string& url, const PostgresWaits& waits)
      : address_(url), waits_(waits) {}

  std::unique_ptr<Reader> read() override {
    return std::make_unique<PostgresSession>(readers_, std::nullopt);
  }
  std::unique_ptr<Transaction> write() override {
    return std::make_unique<PostgresSession>(writer_, waits_.stall);
  }

  void scrub() override {
    auto connection = connect(kLongestRewrite);
    const std::string since = next_transaction_id(*connection);
    const auto give_up = std::chrono::steady_clock::now() + waits_.scrub;
    while (!try_rewriting_evidence(*connection, since)) {
      if (std::chrono::steady_clock::now() > give_up) {
        fail(Fault::store,
             "a long transaction or a replication slot of {} keeps its old rows alive; try again "
             "when it ends",
             address_.label);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      if (!connection->is_fit()) connection = connect(kLongestRewrite);
    }
  }

  void create() const {
    PostgresConnection connection(address_, waits_.silence);
    create_postgres_tables(connection);
  }

 private:
  [[nodiscard]] PostgresPool::ConnectionPtr connect(Duration patience) const {
    auto connection = std::make_unique<PostgresConnection>(address_, patience);
    connection->queue(kSetUpSession, {big_endian(waits_.lock / std::chrono::milliseconds(1))});
    const PostgresRows found =
        connection->ask("SELECT pg_is_in_recovery(), to_regclass('writgate_format') IS NULL");
    if (found.number(0, 0) != 0) {
      fail(Fault::store, "{} is a standby, which may be behind; use its primary", address_.label);
    }
    if (found.number(0, 1) != 0) {
      fail(Fault::store, "{} holds no Writgate store that this role can see", address_.label);
    }
    const auto version = connection->ask("SELECT version FROM writgate_format").number(0, 0);
    check_format(address_.label, static_cast<std::int64_t>(version));
    return connection;
  }

  const PostgresAddress address_;
  const PostgresWaits waits_;
  PostgresPool readers_{[this] { return connect(waits_.silence); }, kUsualReaders, kMostReaders,
                        waits_.lock};
  PostgresPool writer_{[this] { return connect(waits_.silence); }, 1, 1, waits_.lock};
};

}  // namespace

std::unique_ptr<Store> open_postgres(const std::string& url, Opening opening,
                                     const PostgresWaits& waits) {
  auto store = std::make_unique<PostgresStore>(url, waits);
  if (opening == Opening::create) store->create();
  store->read()->now();  // so that a wrong address or a foreign database is refused now
  return store;
}

}  // namespace wg::store
