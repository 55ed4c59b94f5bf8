#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/error.hpp"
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

    // Readies a connection, and returns what `first_trip` gives for it. One that has been idle may
    // have died, or its server may have been fenced. If it fails so that `is_safe` holds, the trip
    // is made again on a new one.
    template <typename Trip, typename Condition>
    auto start(const Trip& first_trip, const Condition& is_safe) {
      if (connection_ && connection_->wake()) {
        try {
          return first_trip(*connection_);
        } catch (const Error&) {
          if (!is_safe(*connection_)) throw;
        }
      }
      return first_trip(reconnect());
    }
    // The same for a trip that only reads.
    template <typename Trip>
    auto start(const Trip& first_trip) {
      return start(first_trip, [](const PostgresConnection& old) { return old.was_dropped(); });
    }
    PostgresConnection& reconnect();
    // Null when there is none.
    [[nodiscard]] PostgresConnection* connection() const { return connection_.get(); }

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
  // A child that held a copy of a socket would keep its dead parent's sessions alive.
  BeforeFork before_fork_{[this] { idle_.clear(); }};
};

}  // namespace wg::store
