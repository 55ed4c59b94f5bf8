#include "faults/faulty_disk.hpp"

#include <filesystem>
#include <fstream>

namespace wg::testing {

struct FaultyDisk::Shim {
  static constexpr std::size_t kSector = 512;
  static inline FaultyDisk* disk = nullptr;

  // The real VFS's file follows it in memory.
  struct File {
    sqlite3_file base;
    Image* image;
  };
  static sqlite3_file* real(sqlite3_file* file) {
    return reinterpret_cast<sqlite3_file*>(reinterpret_cast<File*>(file) + 1);
  }
  static Image& image(sqlite3_file* file) { return *reinterpret_cast<File*>(file)->image; }

  static void apply(const Change& change, std::string& content) {
    const std::size_t end = change.offset + change.bytes.size();
    if (change.bytes.empty() || end > content.size()) content.resize(end);
    content.replace(change.offset, change.bytes.size(), change.bytes);
  }

  template <auto kMethod, typename Result, typename... Args>
  static Result pass(sqlite3_file* file, Args... args) {
    return (real(file)->pMethods->*kMethod)(real(file), args...);
  }
  template <auto kMethod, int kError, typename... Args>
  static int pass_or_fail(sqlite3_file* file, Args... args) {
    return disk->fails_now() ? kError : pass<kMethod, int>(file, args...);
  }

  static int write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
    const bool fails = disk->fails_now();
    const std::string_view bytes(static_cast<const char*>(data), fails ? size / 2 : size);
    const int status =
        pass<&sqlite3_io_methods::xWrite, int>(file, data, static_cast<int>(bytes.size()), offset);
    const std::lock_guard lock(disk->mutex_);
    for (std::size_t at = 0; at < bytes.size(); at += kSector) {
      image(file).changes.push_back(
          {static_cast<std::size_t>(offset) + at, std::string(bytes.substr(at, kSector))});
    }
    return fails ? SQLITE_IOERR_WRITE : status;
  }
  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    if (disk->fails_now()) return SQLITE_IOERR_TRUNCATE;
    const std::lock_guard lock(disk->mutex_);
    image(file).changes.push_back({static_cast<std::size_t>(size), ""});
    return pass<&sqlite3_io_methods::xTruncate, int>(file, size);
  }
  static int sync(sqlite3_file* file, int /*flags*/) {
    if (disk->fails_now()) return SQLITE_IOERR_FSYNC;
    const std::lock_guard lock(disk->mutex_);
    disk->syncs_.push_back(disk->calls_ - 1);
    for (const Change& change : image(file).changes) apply(change, image(file).synced);
    image(file).changes.clear();
    return SQLITE_OK;
  }
  // Letting go of a lock is no I/O, and SQLite does not ask whether it worked.
  static int lock_shared_memory(sqlite3_file* file, int offset, int count, int flags) {
    if ((flags & SQLITE_SHM_LOCK) != 0 && disk->fails_now()) return SQLITE_IOERR_SHMLOCK;
    return pass<&sqlite3_io_methods::xShmLock, int>(file, offset, count, flags);
  }

  static int open(sqlite3_vfs* /*self*/, const char* name, sqlite3_file* file, int flags,
                  int* granted) {
    using M = sqlite3_io_methods;
    static constexpr M kMethods{2,
                                pass<&M::xClose>,
                                pass_or_fail<&M::xRead, SQLITE_IOERR_READ>,
                                write,
                                truncate,
                                sync,
                                pass_or_fail<&M::xFileSize, SQLITE_IOERR_FSTAT>,
                                pass_or_fail<&M::xLock, SQLITE_IOERR_LOCK>,
                                pass<&M::xUnlock>,
                                pass_or_fail<&M::xCheckReservedLock, SQLITE_IOERR_LOCK>,
                                pass<&M::xFileControl>,
                                pass<&M::xSectorSize>,
                                pass<&M::xDeviceCharacteristics>,
                                pass_or_fail<&M::xShmMap, SQLITE_IOERR_SHMMAP>,
                                lock_shared_memory,
                                pass<&M::xShmBarrier>,
                                pass<&M::xShmUnmap>};
    sqlite3_vfs* vfs = disk->real_;
    if (name == nullptr) return vfs->xOpen(vfs, name, file, flags, granted);  // a temporary file
    file->pMethods = nullptr;
    if (disk->fails_now()) return SQLITE_CANTOPEN;
    if (const int status = vfs->xOpen(vfs, name, real(file), flags, granted); status != SQLITE_OK) {
      return status;
    }
    const std::lock_guard lock(disk->mutex_);
    const auto [known, is_new] = disk->images_.try_emplace(name);
    if (is_new) {
      std::string& content = known->second.synced;
      content.resize(std::filesystem::file_size(name));
      pass<&M::xRead, int>(file, content.data(), static_cast<int>(content.size()), 0);
    }
    *reinterpret_cast<File*>(file) = {{&kMethods}, &known->second};
    return SQLITE_OK;
  }
  static int remove(sqlite3_vfs* /*self*/, const char* name, int /*sync_folder*/) {
    if (disk->fails_now()) return SQLITE_IOERR_DELETE;
    const std::lock_guard lock(disk->mutex_);
    disk->images_[name].changes.push_back({0, ""});
    return disk->real_->xDelete(disk->real_, name, 0);
  }
  static int access(sqlite3_vfs* /*self*/, const char* name, int flags, int* answer) {
    if (disk->fails_now()) return SQLITE_IOERR_ACCESS;
    return disk->real_->xAccess(disk->real_, name, flags, answer);
  }
};

FaultyDisk::FaultyDisk() : real_(sqlite3_vfs_find(nullptr)), vfs_(*real_) {
  Shim::disk = this;
  vfs_.zName = "faulty";
  vfs_.szOsFile += sizeof(Shim::File);
  vfs_.xOpen = Shim::open;
  vfs_.xDelete = Shim::remove;
  vfs_.xAccess = Shim::access;
  sqlite3_vfs_register(&vfs_, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_register(real_, 1);
  sqlite3_vfs_unregister(&vfs_);
}

void FaultyDisk::fail_at(long call, Failing failing) {
  const std::lock_guard lock(mutex_);
  calls_ = 0;
  syncs_.clear();
  failing_call_ = call;
  failing_ = failing;
}

long FaultyDisk::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

std::vector<long> FaultyDisk::syncs() const {
  const std::lock_guard lock(mutex_);
  return syncs_;
}

bool FaultyDisk::fails_now() {
  const std::lock_guard lock(mutex_);
  const long call = calls_++;
  return failing_ == Failing::once ? call == failing_call_ : call >= failing_call_;
}

void FaultyDisk::cut_power(double chance, std::mt19937_64& random) {
  std::bernoulli_distribution survives(chance);
  for (auto& [name, image] : images_) {
    for (const Change& change : image.changes) {
      if (survives(random)) Shim::apply(change, image.synced);
    }
    std::ofstream(name, std::ios::binary) << image.synced;
    std::filesystem::remove(name + "-shm");
  }
  images_.clear();
}

}  // namespace wg::testing
