#include "crypto/table_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fork.hpp"
#include "base/signals.hpp"

namespace wg::crypto {

TableCache& TableCache::shared() {
  static TableCache* const cache = [] {
    // A key exists by now, so OpenSSL's exit handler is older than this one and runs after it.
    std::atexit([] { shared().stop(); });
    return new TableCache(128, std::chrono::seconds(60));  // a table is about 150 KB
  }();
  return *cache;
}

TableCache::Table TableCache::find(const std::string& point) {
  const ForkGuard guard;
  const Moment now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(point);
  if (entry == entries_.end()) return nullptr;
  entry->second.used = now;
  return entry->second.table;
}

void TableCache::request(const std::string& point) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  forget_inherited();
  if (stopped_ || !requested_.empty() || entries_.contains(point) || !make_room()) return;
  // With no work left, the last builder is past every lock.
  if (builder_) pthread_join(*builder_, nullptr);
  builder_.reset();
  requested_ = point;

  // Not a Background, whose thread would stay in the host for good: this one ends with its table.
  const SignalsBlocked blocked;
  if (pthread_t thread{}; pthread_create(&thread, nullptr, build_requested, this) == 0) {
    builder_ = thread;
  } else {
    requested_.clear();
  }
}

void* TableCache::build_requested(void* cache) noexcept {
  auto& self = *static_cast<TableCache*>(cache);
  const ForkGuard guard;
  try {
    self.build(self.requested_);  // which nothing changes until it is cleared below
  } catch (const std::exception&) {
    // Out of memory: the key stays on the plain path.
  }
  OPENSSL_thread_stop();  // it takes OpenSSL's locks, so it must not wait for the thread's end
  const std::lock_guard lock(self.mutex_);
  self.requested_.clear();
  return nullptr;
}

bool TableCache::build(const std::string& point) {
  const ForkGuard guard;
  if (find(point)) return true;
  Table table = P256Table::build(point);
  const std::lock_guard lock(mutex_);
  if (entries_.contains(point)) return true;
  if (!table || !make_room()) return false;
  entries_.emplace(point, Entry{std::move(table), std::chrono::steady_clock::now()});
  return true;
}

bool TableCache::make_room() {
  if (entries_.size() < capacity_) return true;
  const auto oldest =
      std::min_element(entries_.begin(), entries_.end(),
                       [](const auto& a, const auto& b) { return a.second.used < b.second.used; });
  if (std::chrono::steady_clock::now() - oldest->second.used < idle_) return false;
  entries_.erase(oldest);
  return true;
}

// A child has its parent's tables, but not its builder.
void TableCache::forget_inherited() {
  if (generation_ == fork_generation()) return;
  generation_ = fork_generation();
  builder_.reset();
  requested_.clear();
}

void TableCache::stop() {
  std::optional<pthread_t> builder;
  {
    const ForkGuard guard;
    const std::lock_guard lock(mutex_);
    forget_inherited();
    stopped_ = true;
    builder = std::exchange(builder_, std::nullopt);
  }
  if (builder) pthread_join(*builder, nullptr);
}

}  // namespace wg::crypto
