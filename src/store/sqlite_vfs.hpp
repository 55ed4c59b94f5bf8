#pragma once

#include "store/sqlite_locks.hpp"

struct sqlite3_file;

// SQLite locks its files with POSIX locks, and a process loses those whenever it closes any
// descriptor of the file, as it does when it copies the gate's folder. This VFS takes the same
// locks on the same bytes as open file description locks, which belong to one descriptor. Other
// copies of SQLite, in this process or another, see and respect them. Reading and writing is left
// to SQLite's default VFS.
namespace wg::store {

// Registers it, and returns its name.
const char* sqlite_vfs();

// Whether the names of a database, its WAL and its WAL index still lead to the files that
// it has open.
bool has_its_files(sqlite3_file* database);
WalSize wal_size(sqlite3_file* database);

}  // namespace wg::store
