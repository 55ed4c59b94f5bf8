#include "store/postgres_pool.hpp"

#include "base/error.hpp"

namespace wg::store {
namespace {

constexpr Duration kWaitBeforeGrowing = std::chrono::milliseconds(250);

}  // namespace

PostgresPool::PostgresPool(std::function<ConnectionPtr()> connect, std::size_t usual,
                           std::size_t most, Duration longest_wait)
    : connect_(std::move(connect)), usual_(usual), most_(most), longest_wait_(longest_wait) {
  idle_.reserve(usual);  // so that handing a connection back cannot throw
}

PostgresPool::Lease::Lease(PostgresPool& pool) : pool_(pool) {
  std::unique_lock lock(pool.mutex_);
  const auto has_spare = [&] { return !pool.idle_.empty() || pool.lent_ < pool.usual_; };
  if (!pool.returned_.wait_for(lock, kWaitBeforeGrowing, has_spare) &&
      !pool.returned_.wait_for(lock, pool.longest_wait_, [&] { return pool.lent_ < pool.most_; })) {
    fail(Fault::store, "this process's connections to its store have all been busy for {}",
         format_duration(pool.longest_wait_));
  }
  ++pool.lent_;
  if (pool.idle_.empty()) return;
  connection_ = std::move(pool.idle_.back());
  pool.idle_.pop_back();
}

PostgresPool::Lease::~Lease() {
  const std::lock_guard lock(pool_.mutex_);
  --pool_.lent_;
  if (connection_ && connection_->is_fit() && pool_.idle_.size() < pool_.usual_) {
    pool_.idle_.push_back(std::move(connection_));
  }
  pool_.returned_.notify_one();
}

PostgresConnection& PostgresPool::Lease::reconnect() {
  connection_.reset();
  connection_ = pool_.connect_();
  return *connection_;
}

}  // namespace wg::store
