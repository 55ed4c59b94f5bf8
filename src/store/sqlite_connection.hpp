#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "store/sqlite_vfs.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace wg::store {

// One SQLite connection and its prepared statements, for one thread at a time.
class SqliteConnection {
 public:
  // A statement in use. Bound bytes are borrowed, and columns last until the next step.
  class Statement {
   public:
    Statement(SqliteConnection& connection, const char* sql);
    Statement(const Statement&) = delete;
    Statement& operator=(const Statement&) = delete;
    ~Statement();

    Statement& bind(std::string_view bytes);
    Statement& bind(std::uint64_t number);
    bool step();  // whether there is a row
    [[nodiscard]] std::string_view bytes(int column) const;
    [[nodiscard]] std::uint64_t number(int column) const;

   private:
    SqliteConnection& connection_;
    std::vector<sqlite3_stmt*>& idle_;
    sqlite3_stmt* statement_ = nullptr;
    int bound_ = 0;
  };

  // The file must exist. An empty path is a private temporary database.
  explicit SqliteConnection(std::string path);
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection();

  // `sql` must be a literal: statements are cached by its address.
  Statement prepare(const char* sql) { return {*this, sql}; }
  void script(const std::string& sql);
  std::int64_t number(const char* sql);
  // Ends any open transaction. False if the connection is no longer fit for use.
  bool roll_back() noexcept;
  // Whether the file, its WAL or its WAL index was deleted or replaced since the first read.
  [[nodiscard]] bool has_moved() const { return !has_its_files(file_); }
  [[nodiscard]] WalSize wal_size() const { return store::wal_size(file_); }
  // Copies into the file what no reader keeps it from copying. After a failure, the WAL has it all.
  void checkpoint() noexcept;
  // Makes the write-ahead log durable. Call it after a first read, which opens that log.
  void sync_wal();
  void keep_wal_on_close() noexcept;

 private:
  void check(int status) const;

  std::string path_;
  sqlite3* database_ = nullptr;
  sqlite3_file* file_ = nullptr;
  std::unordered_map<const char*, std::vector<sqlite3_stmt*>> idle_;
};

}  // namespace wg::store
