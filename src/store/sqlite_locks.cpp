#include "store/sqlite_locks.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>

namespace wg::store {
namespace {

// Bytes of the database.
constexpr off_t kPendingByte = 0x40000000;
constexpr off_t kReservedByte = kPendingByte + 1;
constexpr off_t kSharedFirst = kPendingByte + 2;
constexpr off_t kSharedCount = 510;
// Any one of them keeps out a connection that wants them all.
constexpr off_t kOwnSharedCount = LockDescriptor::kOthersByte - kSharedFirst;
// Bytes of the WAL index: one for each of its locks, and one that all of its users share.
constexpr off_t kFirstWalLock = 120;
constexpr off_t kInUseByte = 128;
// Locks of the WAL index.
constexpr int kCheckpointLock = 1;
constexpr int kFirstWalReader = 4;
constexpr int kWalReaders = 4;

// A count of 0 reaches to the end of any file.
int set_lock(const LockDescriptor& file, int type, off_t first, off_t count) {
  struct flock range = {
      .l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = first, .l_len = count};
  if (fcntl(file.get(), F_OFD_SETLK, &range) == 0) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES || errno == EINTR ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

// The type of a lock that another has on a byte, F_UNLCK, or -1 on an error.
int others_lock(const LockDescriptor& file, off_t byte) {
  struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 ? range.l_type : -1;
}

}  // namespace

int DatabaseLock::open(const char* path, bool read_only) noexcept {
  return file_.open(path, "", read_only ? O_RDONLY : O_RDWR, 0);
}

int DatabaseLock::raise(int level) noexcept {
  if (level_ >= level) return SQLITE_OK;
  int status = SQLITE_OK;
  if (level == SQLITE_LOCK_SHARED) {
    status = set_lock(file_, F_RDLCK, kPendingByte, 1);
    if (status == SQLITE_OK) status = set_lock(file_, F_RDLCK, kSharedFirst, kOwnSharedCount);
    set_lock(file_, F_UNLCK, kPendingByte, 1);
  } else if (level == SQLITE_LOCK_RESERVED) {
    status = set_lock(file_, F_WRLCK, kReservedByte, 1);
  } else {
    // Only a writer keeps new readers out while it waits. A connection that closes merely asks
    // whether it is the last.
    if (level_ == SQLITE_LOCK_RESERVED) {
      status = set_lock(file_, F_WRLCK, kPendingByte, 1);
      if (status != SQLITE_OK) return status;
      level_ = SQLITE_LOCK_PENDING;
    }
    status = set_lock(file_, F_WRLCK, kSharedFirst, kSharedCount);
  }
  if (status == SQLITE_OK) level_ = level;
  return status;
}

int DatabaseLock::lower(int level) noexcept {
  if (level_ <= level) return SQLITE_OK;
  const bool lowered =
      level == SQLITE_LOCK_NONE
          ? set_lock(file_, F_UNLCK, 0, 0) == SQLITE_OK
          : set_lock(file_, F_RDLCK, kSharedFirst, kOwnSharedCount) == SQLITE_OK &&
                set_lock(file_, F_UNLCK, LockDescriptor::kOthersByte, 1) == SQLITE_OK &&
                set_lock(file_, F_UNLCK, kPendingByte, 2) == SQLITE_OK;
  if (!lowered) return SQLITE_IOERR_UNLOCK;
  level_ = level;
  return SQLITE_OK;
}

int DatabaseLock::is_reserved(int* answer) const noexcept {
  const int type = level_ > SQLITE_LOCK_SHARED ? F_WRLCK : others_lock(file_, kReservedByte);
  *answer = type != F_UNLCK ? 1 : 0;
  return type < 0 ? SQLITE_IOERR_CHECKRESERVEDLOCK : SQLITE_OK;
}

int WalIndex::open() noexcept {
  struct stat database {};
  struct stat index {};
  if (stat(database_, &database) != 0) return SQLITE_IOERR_FSTAT;
  const mode_t mode = (database.st_mode & 0666) | 0600;
  if (const int status = file_.open(database_, "-shm", O_RDWR | O_CREAT, mode);
      status != SQLITE_OK) {
    return status;
  }
  if (fstat(file_.get(), &index) == 0 && index.st_size == 0) {
    // Whoever may use the database must be able to use this. As in SQLite, neither has to work.
    fchmod(file_.get(), mode);
    if (geteuid() == 0) std::ignore = fchown(file_.get(), database.st_uid, database.st_gid);
  }

  // With no other user, what it holds is from before a crash, and SQLite must build it again.
  // Sharing it while another is about to empty it would trust it if that one then died.
  const int other = others_lock(file_, kInUseByte);
  int status = other < 0 ? SQLITE_IOERR_LOCK : other == F_WRLCK ? SQLITE_BUSY : SQLITE_OK;
  if (other == F_UNLCK) {
    status = set_lock(file_, F_WRLCK, kInUseByte, 1);
    if (status == SQLITE_OK && ftruncate(file_.get(), 0) != 0) status = SQLITE_IOERR_SHMOPEN;
  }
  if (status == SQLITE_OK) status = set_lock(file_, F_RDLCK, kInUseByte, 1);
  if (status != SQLITE_OK) file_.close();
  return status;
}

// SQLITE_NOTFOUND if it is too short and must stay so.
int WalIndex::grow(off_t size, bool extend) noexcept {
  constexpr off_t kBlock = 4096;
  struct stat index {};
  if (fstat(file_.get(), &index) != 0) return SQLITE_IOERR_SHMSIZE;
  if (index.st_size < size && !extend) return SQLITE_NOTFOUND;
  // Each block is given space now, so that a full disk is an error here and not SIGBUS later.
  for (off_t block = index.st_size / kBlock; block < size / kBlock; ++block) {
    if (pwrite(file_.get(), "", 1, (block + 1) * kBlock - 1) != 1) return SQLITE_IOERR_SHMSIZE;
  }
  return SQLITE_OK;
}

int WalIndex::map(int region, int size, bool extend, void volatile** address) noexcept {
  *address = nullptr;
  if (!file_) {
    if (const int status = open(); status != SQLITE_OK) return status;
  }
  const std::size_t each = std::max<long>(size, sysconf(_SC_PAGESIZE));
  const std::size_t offset = static_cast<std::size_t>(region) * size;
  while (mappings_.size() <= offset / each) {
    const auto start = static_cast<off_t>(mappings_.size() * each);
    if (const int status = grow(start + static_cast<off_t>(each), extend); status != SQLITE_OK) {
      return status == SQLITE_NOTFOUND ? SQLITE_OK : status;
    }
    void* mapped = mmap(nullptr, each, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), start);
    if (mapped == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
    try {
      mappings_.push_back({static_cast<char*>(mapped), each});
    } catch (const std::bad_alloc&) {
      munmap(mapped, each);
      return SQLITE_IOERR_NOMEM;
    }
  }
  *address = mappings_[offset / each].start + offset % each;
  return SQLITE_OK;
}

int WalIndex::lock(int first, int count, int flags) noexcept {
  const int type = (flags & SQLITE_SHM_UNLOCK) != 0   ? F_UNLCK
                   : (flags & SQLITE_SHM_SHARED) != 0 ? F_RDLCK
                                                      : F_WRLCK;
  // SQLite up to 3.51.2 can lose commits if a writer starts the WAL over just as a checkpoint
  // begins. A writer does that only while it has all the readers' locks, and otherwise appends. So
  // it gets those only with the checkpoint's lock.
  const bool restarts = first == kFirstWalReader && count == kWalReaders && !is_checkpointing_;
  const auto set_checkpoint_lock = [&](int to) {
    return restarts ? set_lock(file_, to, kFirstWalLock + kCheckpointLock, 1) : SQLITE_OK;
  };
  if (const int status = set_checkpoint_lock(type); status != SQLITE_OK) return status;
  const int status = set_lock(file_, type, kFirstWalLock + first, count);
  if (status != SQLITE_OK) {
    set_checkpoint_lock(F_UNLCK);
  } else if (first <= kCheckpointLock && kCheckpointLock < first + count) {
    is_checkpointing_ = type != F_UNLCK;
  }
  return status;
}

WalSize WalIndex::size() const {
  if (mappings_.empty()) return {};
  const auto number_at = [&](std::size_t offset) -> std::int64_t {
    return __atomic_load_n(reinterpret_cast<std::uint32_t*>(mappings_[0].start + offset),
                           __ATOMIC_RELAXED);
  };
  const std::int64_t written = number_at(16);  // mxFrame
  return {written, written - number_at(96)};   // nBackfill
}

void WalIndex::close(bool remove) noexcept {
  if (remove && file_ && !has_moved()) unlink(file_.path());
  for (const Mapping& mapping : mappings_) munmap(mapping.start, mapping.size);
  mappings_.clear();
  file_.close();
  is_checkpointing_ = false;
}

}  // namespace wg::store
