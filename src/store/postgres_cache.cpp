#include "store/postgres_cache.hpp"

namespace wg::store {
namespace {

std::size_t cached_size(const std::string& key, const PostgresCache::Value& value) {
  constexpr std::size_t kOverhead = 128;
  return kOverhead + key.size() + (value ? value->size() : 0);
}

}  // namespace

std::optional<PostgresCache::Value> PostgresCache::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto known = recent_.find(key); known != recent_.end()) return {known->second};
  const auto known = older_.extract(key);
  if (known.empty()) return std::nullopt;
  put_recent(key, known.mapped());
  return {std::move(known.mapped())};
}

void PostgresCache::put(std::string key, Value value) {
  const std::lock_guard lock(mutex_);
  older_.erase(key);
  if (const auto old = recent_.extract(key)) recent_bytes_ -= cached_size(key, old.mapped());
  put_recent(std::move(key), std::move(value));
}

void PostgresCache::put_recent(std::string key, Value value) {
  if (recent_bytes_ > most_bytes_ / 2) {
    older_.swap(recent_);
    recent_.clear();
    recent_bytes_ = 0;
  }
  const std::size_t size = cached_size(key, value);
  recent_.emplace(std::move(key), std::move(value));
  recent_bytes_ += size;
}

void PostgresCache::follow(std::shared_ptr<const Clock> clock) {
  const std::lock_guard lock(mutex_);
  clock_ = std::move(clock);
  seen_at_ = clock_->now();
}

void PostgresCache::set_time(Time server_time) {
  const std::lock_guard lock(mutex_);
  server_time_ = server_time;
  seen_at_ = clock_->now();
}

Time PostgresCache::time() {
  const std::lock_guard lock(mutex_);
  return server_time_ + (clock_->now() - seen_at_);
}

}  // namespace wg::store
