#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "store/sqlite_descriptor.hpp"

// The locking methods of a SQLite file, for one connection, with SQLite's arguments and statuses.
// https://sqlite.org/lockingv3.html and https://sqlite.org/walformat.html give the protocols.
namespace wg::store {

class DatabaseLock {
 public:
  int open(const char* path, bool read_only) noexcept;
  int raise(int level) noexcept;
  int lower(int level) noexcept;
  int is_reserved(int* answer) const noexcept;

 private:
  LockDescriptor file_;
  int level_ = 0;
};

// In pages.
struct WalSize {
  std::int64_t written = 0;
  std::int64_t waiting = 0;  // for a checkpoint
};

// The -shm file.
class WalIndex {
 public:
  // It borrows the path.
  explicit WalIndex(const char* database) : database_(database) {}
  WalIndex(const WalIndex&) = delete;
  WalIndex& operator=(const WalIndex&) = delete;
  ~WalIndex() { close(false); }

  int map(int region, int size, bool extend, void volatile** address) noexcept;
  int lock(int first, int count, int flags) noexcept;
  void close(bool remove) noexcept;
  [[nodiscard]] WalSize size() const;
  [[nodiscard]] bool has_moved() const { return file_ && file_.has_moved(); }

 private:
  struct Mapping {
    char* start;
    std::size_t size;
  };

  int open() noexcept;
  int grow(off_t size, bool extend) noexcept;

  const char* const database_;
  LockDescriptor file_;
  std::vector<Mapping> mappings_;  // of one size, in the file's order
  bool is_checkpointing_ = false;
};

}  // namespace wg::store
