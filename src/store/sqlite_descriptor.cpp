#include "store/sqlite_descriptor.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <new>

namespace wg::store {
namespace {

ino_t inode_at(int folder, const char* path, int flags) {
  // Asking for a file's times too would make the kernel keep them finely, at a cost to each write.
  struct statx file {};
  return statx(folder, path, flags, STATX_INO, &file) == 0 ? file.stx_ino : 0;
}

// Never one of the standard streams, since a host that has closed those may still print to them.
Descriptor open_high(const std::string& path, int flags, mode_t mode) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, mode));
  if (!file || file.get() > STDERR_FILENO) return file;
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

bool has_plain_connection(const Descriptor& database) {
  struct flock range = {
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = LockDescriptor::kOthersByte, .l_len = 1};
  return fcntl(database.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK &&
         range.l_pid > 0;
}

}  // namespace

ino_t inode_of(const char* path) noexcept { return inode_at(AT_FDCWD, path, 0); }

struct LockDescriptor::Spares {
  void close_those_that_can_be() {
    std::list<Opened> unused;
    for (auto spare = list.begin(); spare != list.end();) {
      const auto next = std::next(spare);
      if (spare->path == spare->database && !has_plain_connection(spare->file)) {
        unused.splice(unused.end(), list, spare);
      }
      spare = next;
    }
    for (const Opened& database : unused) {
      list.remove_if([&](const Opened& spare) { return spare.database == database.path; });
    }
  }

  std::mutex mutex;
  std::list<Opened> list;
};

LockDescriptor::Spares& LockDescriptor::spares() {
  static auto* const spares_of_process = [] {
    auto* made = new Spares;  // outlives handles freed at exit
    // A child has no POSIX locks to lose, and must not share its parent's later ones.
    pthread_atfork(nullptr, nullptr, [] { spares().list.clear(); });
    return made;
  }();
  return *spares_of_process;
}

int LockDescriptor::open(const char* database, const char* suffix, int flags, mode_t mode) noexcept
    try {
  Opened wanted{database, std::string(database) + suffix, flags, 0, Descriptor()};
  {
    Spares& all = spares();
    const std::lock_guard lock(all.mutex);
    const auto spare = std::ranges::find_if(all.list, [&](const Opened& other) {
      return other.path == wanted.path && other.flags == flags &&
             other.inode == inode_of(other.path.c_str());
    });
    if (spare != all.list.end()) {
      held_.splice(held_.end(), all.list, spare);
      return SQLITE_OK;
    }
  }
  wanted.file = open_high(wanted.path, flags, mode);
  if (!wanted.file) return SQLITE_CANTOPEN;
  wanted.inode = inode_at(wanted.file.get(), "", AT_EMPTY_PATH);
  held_.push_back(std::move(wanted));
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_NOMEM;
}

void LockDescriptor::close() noexcept {
  if (held_.empty()) return;
  struct flock whole = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  fcntl(get(), F_OFD_SETLK, &whole);
  Spares& all = spares();
  const std::lock_guard lock(all.mutex);
  all.list.splice(all.list.end(), held_);
  all.close_those_that_can_be();
}

}  // namespace wg::store
