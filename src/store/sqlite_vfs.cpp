#include "store/sqlite_vfs.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <optional>

#include "base/error.hpp"
#include "store/sqlite_locks.hpp"

namespace wg::store {
namespace {

// A writer's own sync can wait for other files' syncs and truncations, so these come in steps.
constexpr sqlite3_int64 kMostUnsynced = 16 << 20;
constexpr sqlite3_int64 kMostTruncated = 32 << 20;

// A database or a WAL.
struct OpenFile {
  [[nodiscard]] sqlite3_file* inner() const {
    return reinterpret_cast<sqlite3_file*>(inner_memory.get());
  }
  [[nodiscard]] bool has_moved() const { return inode_of(path) != inode; }

  std::unique_ptr<char[]> inner_memory;  // the default VFS's file
  const char* path = nullptr;
  ino_t inode = 0;

  // Of a database.
  DatabaseLock lock;
  std::optional<WalIndex> wal_index;
  sqlite3_int64 unsynced = 0;
  OpenFile* wal = nullptr;

  // Of a WAL.
  OpenFile* database = nullptr;
};

struct FileHandle {
  sqlite3_file base;
  OpenFile* file;
};
OpenFile& opened(sqlite3_file* handle) { return *reinterpret_cast<FileHandle*>(handle)->file; }

template <auto kMethod, typename... Args>
int pass_on(sqlite3_file* handle, Args... args) {
  sqlite3_file* inner = opened(handle).inner();
  return (inner->pMethods->*kMethod)(inner, args...);
}

using Methods = sqlite3_io_methods;

int close_file(sqlite3_file* handle) {
  const std::unique_ptr<OpenFile> file(&opened(handle));
  if (file->database != nullptr) file->database->wal = nullptr;
  return pass_on<&Methods::xClose>(handle);
}

int write_file(sqlite3_file* handle, const void* data, int size, sqlite3_int64 offset) {
  OpenFile& file = opened(handle);
  const int status = pass_on<&Methods::xWrite>(handle, data, size, offset);
  if (status != SQLITE_OK || file.database != nullptr) return status;
  file.unsynced += size;
  if (file.unsynced < kMostUnsynced) return SQLITE_OK;
  file.unsynced = 0;
  return pass_on<&Methods::xSync>(handle, SQLITE_SYNC_NORMAL);
}

int sync_file(sqlite3_file* handle, int flags) {
  opened(handle).unsynced = 0;
  return pass_on<&Methods::xSync>(handle, flags);
}

// A WAL is cut to a size other than 0 only to save space, after it has started over.
int truncate_file(sqlite3_file* handle, sqlite3_int64 size) {
  if (opened(handle).database != nullptr && size > 0) {
    sqlite3_int64 present = 0;
    const int status = pass_on<&Methods::xFileSize>(handle, &present);
    if (status != SQLITE_OK) return status;
    size = std::max(size, present - kMostTruncated);
  }
  return pass_on<&Methods::xTruncate>(handle, size);
}

bool is_in_place(const OpenFile& database) {
  return !database.has_moved() && !database.wal_index->has_moved() &&
         (database.wal == nullptr || !database.wal->has_moved());
}

// The last connection to close asks for the exclusive lock, to empty the WAL into the database and
// remove it by name. A WAL that has lost its name is stale, and the name may be another's.
int lock_database(sqlite3_file* handle, int level) {
  OpenFile& file = opened(handle);
  if (level == SQLITE_LOCK_EXCLUSIVE && !is_in_place(file)) return SQLITE_BUSY;
  return file.lock.raise(level);
}

constexpr Methods kFileMethods{
    .iVersion = 2,
    .xClose = close_file,
    .xRead = pass_on<&Methods::xRead>,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = pass_on<&Methods::xFileSize>,
    .xLock = lock_database,
    .xUnlock = [](sqlite3_file* file, int level) { return opened(file).lock.lower(level); },
    .xCheckReservedLock = [](sqlite3_file* file,
                             int* answer) { return opened(file).lock.is_reserved(answer); },
    .xFileControl = pass_on<&Methods::xFileControl>,
    .xSectorSize = pass_on<&Methods::xSectorSize>,
    .xDeviceCharacteristics = pass_on<&Methods::xDeviceCharacteristics>,
    .xShmMap =
        [](sqlite3_file* file, int region, int size, int extend, void volatile** address) {
          return opened(file).wal_index->map(region, size, extend != 0, address);
        },
    .xShmLock = [](sqlite3_file* file, int first, int count,
                   int flags) { return opened(file).wal_index->lock(first, count, flags); },
    .xShmBarrier = [](sqlite3_file* /*file*/) { __sync_synchronize(); },
    .xShmUnmap =
        [](sqlite3_file* file, int remove) {
          opened(file).wal_index->close(remove != 0);
          return SQLITE_OK;
        }};

// A journal or a temporary file, which needs no locks.
int open_other(sqlite3_vfs* vfs, const char* path, sqlite3_file* handle, int flags, int* granted) {
  sqlite3_vfs* inner = sqlite3_vfs_find(nullptr);
  if (inner->szOsFile > vfs->szOsFile) return SQLITE_CANTOPEN;
  return inner->xOpen(inner, path, handle, flags, granted);
}

int open_vfs_file(sqlite3_vfs* vfs, const char* path, sqlite3_file* handle, int flags,
                  int* granted) {
  handle->pMethods = nullptr;
  const bool is_wal = (flags & SQLITE_OPEN_WAL) != 0;
  if (!is_wal && (flags & SQLITE_OPEN_MAIN_DB) == 0) {
    return open_other(vfs, path, handle, flags, granted);
  }
  sqlite3_vfs* inner = sqlite3_vfs_find(nullptr);
  std::unique_ptr<OpenFile> file;
  try {
    file = std::make_unique<OpenFile>();
    file->inner_memory = std::make_unique<char[]>(inner->szOsFile);
    if (!is_wal) file->wal_index.emplace(path);
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  }
  file->path = path;
  file->inode = inode_of(path);
  int given = 0;
  int status = inner->xOpen(inner, path, file->inner(), flags, &given);
  if (status == SQLITE_OK && !is_wal) {
    status = file->lock.open(path, (given & SQLITE_OPEN_READONLY) != 0);
  }
  if (status != SQLITE_OK) {
    if (file->inner()->pMethods != nullptr) file->inner()->pMethods->xClose(file->inner());
    return status;
  }
  if (file->inode == 0) file->inode = inode_of(path);
  if (is_wal) {
    file->database = &opened(sqlite3_database_file_object(path));
    file->database->wal = file.get();
  }
  if (granted != nullptr) *granted = given;
  *reinterpret_cast<FileHandle*>(handle) = {{&kFileMethods}, file.release()};
  return SQLITE_OK;
}

template <auto kMethod, typename... Args>
int pass_to_default(sqlite3_vfs* /*vfs*/, Args... args) {
  sqlite3_vfs* inner = sqlite3_vfs_find(nullptr);
  return (inner->*kMethod)(inner, args...);
}

}  // namespace

const char* sqlite_vfs() {
  static sqlite3_vfs vfs;
  static std::array<char, 32> name;
  [[maybe_unused]] static const int registered = [] {
    const sqlite3_vfs* inner = sqlite3_vfs_find(nullptr);
    if (inner == nullptr) throw std::bad_alloc();  // SQLite could not start
    // Each copy of this library in a process has its own.
    fmt::format_to_n(name.data(), name.size() - 1, "writgate-{}", static_cast<void*>(&vfs));
    vfs = *inner;
    vfs.zName = name.data();
    vfs.szOsFile += 256;  // for a later default VFS that wraps the present one
    vfs.xOpen = open_vfs_file;
    vfs.xDelete = pass_to_default<&sqlite3_vfs::xDelete>;
    vfs.xAccess = pass_to_default<&sqlite3_vfs::xAccess>;
    return sqlite3_vfs_register(&vfs, 0);
  }();
  return vfs.zName;
}

bool has_its_files(sqlite3_file* database) { return is_in_place(opened(database)); }

WalSize wal_size(sqlite3_file* database) { return opened(database).wal_index->size(); }

}  // namespace wg::store
