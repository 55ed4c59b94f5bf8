#pragma once

#include <sqlite3.h>

#include <random>

#include "store/stores.hpp"

namespace wg::store {

// A connection as any other program would make it, with SQLite's own locks.
class PlainSqlite {
 public:
  explicit PlainSqlite(const std::string& path) { sqlite3_open(path.c_str(), &database_); }
  PlainSqlite(const PlainSqlite&) = delete;
  PlainSqlite& operator=(const PlainSqlite&) = delete;
  ~PlainSqlite() { sqlite3_close(database_); }

  // The first column of the last row, or the error.
  std::string operator()(const std::string& sql) {
    std::string answer;
    const auto keep = [](void* to, int /*count*/, char** columns, char** /*names*/) {
      *static_cast<std::string*>(to) = columns[0] != nullptr ? columns[0] : "";
      return 0;
    };
    const bool worked = sqlite3_exec(database_, sql.c_str(), keep, &answer, nullptr) == SQLITE_OK;
    return worked ? answer : sqlite3_errmsg(database_);
  }

 private:
  sqlite3* database_ = nullptr;
};

struct Dice {
  std::uint64_t below(std::uint64_t end) { return random() % end; }
  std::string bytes(std::size_t count) {
    std::string text((count + 7) / 8 * 8, '\0');
    for (std::size_t at = 0; at < count; at += 8) {
      const std::uint64_t word = random();
      std::memcpy(&text[at], &word, 8);
    }
    return text.substr(0, count);
  }

  std::mt19937_64 random{testing::seed()};
};

struct SqliteFile : Dice {
  [[nodiscard]] std::string sql(const std::string& text) const { return PlainSqlite(path)(text); }
  void append(const std::vector<Entry>& entries) const {
    Batch batch;
    for (const Entry& entry : entries) {
      batch.entries.push_back({entry.index, entry.line, entry.labels, entry.evidence});
    }
    store->write()->commit(batch);
  }

  TemporaryFolder folder;
  std::string path = folder / "gate.db";
  std::unique_ptr<Store> store = open(path, Opening::create);
};

}  // namespace wg::store
