#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "store/sqlite_connection.hpp"

namespace wg::store {

// Copies the WAL into the database, for the writers of one process. As a rule the writer that finds
// the WAL full does that, so that the next can start it over. But a long reader, such as a backup,
// leaves a WAL of any length. A thread then copies that, while writers go on.
class WalCheckpoints {
 public:
  // In pages: the most that a writer waits to be copied, besides its own.
  static constexpr std::int64_t kMostWaitedFor = 6000;

  using Connect = std::function<std::unique_ptr<SqliteConnection>()>;
  explicit WalCheckpoints(Connect connect) : connect_(std::move(connect)) {}

  // Call it in the writer's turn. `before` is the WAL's size before the commit.
  void after_commit(SqliteConnection& writer, WalSize before) noexcept;
  // Waits for the thread, which holds no ForkGuard and takes none.
  void finish() noexcept { thread_ = {}; }

 private:
  const Connect connect_;
  std::chrono::steady_clock::time_point next_try_;
  std::atomic<bool> is_copying_ = false;
  std::jthread thread_;
};

}  // namespace wg::store
