#pragma once

#include <sqlite3.h>

#include <map>
#include <mutex>
#include <random>
#include <string>
#include <vector>

namespace wg::testing {

// SQLite's default VFS for as long as it lives. It makes calls fail, and knows which writes have
// been synced. Close every store before it is destroyed.
class FaultyDisk {
 public:
  enum class Failing { once, from_then_on };

  FaultyDisk();
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk();

  // Calls are numbered from 0, from now. A write that fails is half made.
  void fail_at(long call, Failing failing);
  void heal() { fail_at(-1, Failing::once); }
  [[nodiscard]] long calls() const;
  [[nodiscard]] std::vector<long> syncs() const;  // which of them were
  // With every store closed, leaves each file as it was when last synced. Each sector that was
  // written since has that chance of surviving.
  void cut_power(double chance, std::mt19937_64& random);

 private:
  struct Shim;
  struct Change {
    std::size_t offset;
    std::string bytes;  // none to truncate
  };
  struct Image {
    std::string synced;
    std::vector<Change> changes;
  };

  bool fails_now();

  sqlite3_vfs* const real_;
  sqlite3_vfs vfs_;
  mutable std::mutex mutex_;
  long calls_ = 0;
  std::vector<long> syncs_;
  long failing_call_ = -1;
  Failing failing_ = Failing::once;
  std::map<std::string, Image> images_;
};

}  // namespace wg::testing
