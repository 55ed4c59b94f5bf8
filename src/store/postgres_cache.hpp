#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/time.hpp"

namespace wg::store {

// What this process last saw of a server's rows and clock, for any thread. All of it may be out of
// date, so each commit checks what it took from here.
class PostgresCache {
 public:
  using Value = std::optional<std::string>;  // none for a row that is absent

  explicit PostgresCache(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  // None if the row is not known.
  std::optional<Value> find(const std::string& key);
  void put(std::string key, Value value);

  // The server's time is the last that was seen, and as much more as `clock` has run since.
  void follow(std::shared_ptr<const Clock> clock);
  void set_time(Time server_time);
  Time time();

 private:
  using Rows = std::unordered_map<std::string, Value>;
  void put_recent(std::string key, Value value);

  const std::size_t most_bytes_;
  std::mutex mutex_;
  // When the recent rows fill half of the room, they become the older ones, and those are dropped.
  Rows recent_;
  Rows older_;
  std::size_t recent_bytes_ = 0;
  Time server_time_;
  std::shared_ptr<const Clock> clock_ = std::make_shared<Clock>();
  Time seen_at_;
};

}  // namespace wg::store
