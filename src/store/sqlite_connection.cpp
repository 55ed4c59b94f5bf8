#include "store/sqlite_connection.hpp"

#include <sqlite3.h>

#include <new>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::store {

SqliteConnection::SqliteConnection(std::string path) : path_(std::move(path)) {
  try {
    check(sqlite3_open_v2(path_.c_str(), &database_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                          path_.empty() ? nullptr : sqlite_vfs()));
    sqlite3_file_control(database_, "main", SQLITE_FCNTL_FILE_POINTER, &file_);
    sqlite3_busy_timeout(database_, 30000);
    // A trigger or view that someone added to the file must not run inside the gate.
    sqlite3_db_config(database_, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    sqlite3_db_config(database_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  } catch (...) {
    sqlite3_close(database_);
    throw;
  }
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statements] : idle_) {
    for (sqlite3_stmt* statement : statements) sqlite3_finalize(statement);
  }
  sqlite3_close(database_);
}

void SqliteConnection::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  if (status == SQLITE_NOMEM) throw std::bad_alloc();
  // The gate's own writes break no constraint.
  if (status == SQLITE_CONSTRAINT) {
    fail(Fault::store, "the store {} was edited or is damaged ({}). Run `writgate log verify`",
         inert(path_), sqlite3_errmsg(database_));
  }
  const int cause =
      status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? sqlite3_system_errno(database_) : 0;
  fail(Fault::store, "the store {} failed: {}{}", inert(path_), sqlite3_errmsg(database_),
       cause != 0 ? " (" + std::generic_category().message(cause) + ")" : "");
}

void SqliteConnection::script(const std::string& sql) {
  check(sqlite3_exec(database_, sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t SqliteConnection::number(const char* sql) {
  Statement statement = prepare(sql);
  return statement.step() ? static_cast<std::int64_t>(statement.number(0)) : 0;
}

bool SqliteConnection::roll_back() noexcept {
  try {
    if (sqlite3_get_autocommit(database_) == 0) prepare("ROLLBACK").step();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void SqliteConnection::checkpoint() noexcept { sqlite3_wal_checkpoint(database_, "main"); }

void SqliteConnection::sync_wal() {
  sqlite3_file* wal = nullptr;
  sqlite3_file_control(database_, "main", SQLITE_FCNTL_JOURNAL_POINTER, &wal);
  if (wal == nullptr || wal->pMethods == nullptr) return;
  sqlite3_int64 size = 0;
  if (wal->pMethods->xFileSize(wal, &size) != SQLITE_OK ||
      (size > 0 && wal->pMethods->xSync(wal, SQLITE_SYNC_NORMAL) != SQLITE_OK)) {
    fail(Fault::store, "the store {} failed: its write-ahead log cannot be synced", inert(path_));
  }
}

void SqliteConnection::keep_wal_on_close() noexcept {
  sqlite3_db_config(database_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

SqliteConnection::Statement::Statement(SqliteConnection& connection, const char* sql)
    : connection_(connection), idle_(connection.idle_[sql]) {
  if (idle_.empty()) {
    idle_.reserve(idle_.capacity() + 1);  // so that handing the statement back cannot throw
    connection.check(sqlite3_prepare_v3(connection.database_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                        &statement_, nullptr));
  } else {
    statement_ = idle_.back();
    idle_.pop_back();
  }
}

SqliteConnection::Statement::~Statement() {
  sqlite3_reset(statement_);
  idle_.push_back(statement_);
}

SqliteConnection::Statement& SqliteConnection::Statement::bind(std::string_view bytes) {
  // A null pointer would bind NULL.
  connection_.check(sqlite3_bind_blob64(statement_, ++bound_, bytes.empty() ? "" : bytes.data(),
                                        bytes.size(), SQLITE_STATIC));
  return *this;
}

SqliteConnection::Statement& SqliteConnection::Statement::bind(std::uint64_t number) {
  connection_.check(sqlite3_bind_int64(statement_, ++bound_, static_cast<sqlite3_int64>(number)));
  return *this;
}

bool SqliteConnection::Statement::step() {
  const int status = sqlite3_step(statement_);
  connection_.check(status);
  return status == SQLITE_ROW;
}

std::string_view SqliteConnection::Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data != nullptr) {
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }
  if (sqlite3_errcode(connection_.database_) == SQLITE_NOMEM) throw std::bad_alloc();
  return "";
}

std::uint64_t SqliteConnection::Statement::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
}

}  // namespace wg::store
