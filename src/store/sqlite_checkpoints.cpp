#include "store/sqlite_checkpoints.hpp"

#include <algorithm>

#include "base/signals.hpp"

namespace wg::store {

void WalCheckpoints::after_commit(SqliteConnection& writer, WalSize before) noexcept {
  constexpr std::int64_t kFullWal = 4000;
  const WalSize wal = writer.wal_size();
  if (wal.written < kFullWal || is_copying_) return;
  // A writer of large batches waits for more, or it could outrun the thread.
  const std::int64_t own = std::max<std::int64_t>(wal.waiting - before.waiting, 0);
  if (wal.waiting <= kMostWaitedFor + 2 * own) return writer.checkpoint();

  const auto now = std::chrono::steady_clock::now();
  if (now < next_try_) return;
  next_try_ = now + std::chrono::milliseconds(100);
  is_copying_ = true;
  try {
    const SignalsBlocked blocked;
    thread_ = std::jthread([this] {
      try {
        connect_()->checkpoint();
      } catch (const std::exception&) {
        // The WAL still has it all, and a later commit tries again.
      }
      is_copying_ = false;
    });
  } catch (const std::exception&) {
    is_copying_ = false;
    writer.checkpoint();  // no thread can be had
  }
}

}  // namespace wg::store
