#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/fork.hpp"
#include "store/postgres_connection.hpp"

namespace wg::store {

// Connections for any thread. It keeps up to `usual` open, and goes up to `most` only for a caller
// that has waited a while, so that neither a burst nor a few long reads can shut others out.
class PostgresPool {
 public:
  using ConnectionPtr = std::unique_ptr<PostgresConnection>;

  // The right to one connection.
  class Lease {
   public:
    explicit Lease(PostgresPool& pool);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // Null when none was idle.
    [[nodiscard]] PostgresConnection* connection() const { return connection_.get(); }
    void reconnect();

   private:
    PostgresPool& pool_;
    ConnectionPtr connection_;
  };

  PostgresPool(std::function<ConnectionPtr()> connect, std::size_t usual, std::size_t most,
               Duration longest_wait);

 private:
  const std::function<ConnectionPtr()> connect_;
  const std::size_t usual_;
  const std::size_t most_;
  const Duration longest_wait_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<ConnectionPtr> idle_;
  std::size_t lent_ = 0;
  // A child that held a copy of a socket would keep its dead parent's write lock alive.
  BeforeFork before_fork_{[this] { idle_.clear(); }};
};

}  // namespace wg::store
