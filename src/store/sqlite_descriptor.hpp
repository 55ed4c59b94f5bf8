#pragma once

#include <sys/types.h>

#include <list>
#include <string>

#include "base/file.hpp"

namespace wg::store {

// 0 if there is no such file.
ino_t inode_of(const char* path) noexcept;

// A descriptor of a database or its WAL index, to take locks with.
//
// Closing it would drop the POSIX locks of any connection that the host has to that database. So it
// is only put aside, to be used again, and is closed when the database has no such connection.
class LockDescriptor {
 public:
  // Of the bytes that SQLite's connections share while they are open, one that Writgate's leave.
  static constexpr off_t kOthersByte = 0x40000000 + 511;

  LockDescriptor() = default;
  LockDescriptor(const LockDescriptor&) = delete;
  LockDescriptor& operator=(const LockDescriptor&) = delete;
  ~LockDescriptor() { close(); }

  // Opens `database` followed by `suffix`. Returns a status of SQLite's.
  int open(const char* database, const char* suffix, int flags, mode_t mode) noexcept;
  // Lets go of its locks.
  void close() noexcept;

  explicit operator bool() const { return !held_.empty(); }
  [[nodiscard]] int get() const { return held_.front().file.get(); }
  [[nodiscard]] bool has_moved() const {
    return inode_of(held_.front().path.c_str()) != held_.front().inode;
  }
  [[nodiscard]] const char* path() const { return held_.front().path.c_str(); }

 private:
  struct Opened {
    std::string database;
    std::string path;
    int flags = 0;
    ino_t inode = 0;
    Descriptor file;
  };
  struct Spares;
  static Spares& spares();

  std::list<Opened> held_;  // at most one; a list, so that putting it aside needs no memory
};

}  // namespace wg::store
