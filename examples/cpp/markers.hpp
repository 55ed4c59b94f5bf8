// A SQLite database with a table of markers. docs/exactly-once.md explains the statements.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>
#include <writgate/writgate.hpp>

struct SqlError : std::runtime_error {
  explicit SqlError(sqlite3* database)
      : std::runtime_error(sqlite3_errmsg(database)),
        broke_constraint(sqlite3_errcode(database) == SQLITE_CONSTRAINT) {}
  bool broke_constraint;
};

class Database {
 public:
  using Row = std::vector<std::optional<std::string>>;

  explicit Database(const char* file) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(file, &opened);
    database_.reset(opened);
    if (status != SQLITE_OK) throw SqlError(opened);
    sqlite3_busy_timeout(opened, 1000);
    query(R"(create table if not exists writgate_markers (
               request text primary key, attempt bigint not null, result text))");
  }

  // Runs one statement to its end, and gives its last row, which is empty if there is none.
  Row query(const char* sql, const std::vector<std::string>& values = {}) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) {
      throw SqlError(database_.get());
    }
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
    int status = SQLITE_OK;
    for (std::size_t i = 0; i < values.size() && status == SQLITE_OK; ++i) {
      status = sqlite3_bind_text64(prepared, static_cast<int>(i) + 1, values[i].data(),
                                   values[i].size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    if (status != SQLITE_OK) throw SqlError(database_.get());
    Row row;
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
      row.assign(sqlite3_column_count(prepared), std::nullopt);
      for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
        if (text != nullptr) row[i] = text;
      }
    }
    if (status != SQLITE_DONE) throw SqlError(database_.get());
    return row;
  }

  void roll_back() {
    if (sqlite3_get_autocommit(database_.get()) == 0) query("rollback");
  }

  // The last statement of a write's transaction. Commit only if it gives true.
  [[nodiscard]] bool mark(const std::string& request, std::int64_t marker,
                          const std::string& result) {
    const Row stored = query(R"(
        insert into writgate_markers (request, attempt, result)
        select ?1, ?2, ?3
        where cast(?2 as bigint) >
          coalesce((select attempt from writgate_markers where request = ''), 0)
        on conflict (request) do update set attempt = excluded.attempt, result = excluded.result
        where writgate_markers.result is null and writgate_markers.attempt < excluded.attempt
        returning attempt)",
                             {request, std::to_string(marker), result});
    return !stored.empty();
  }

  // Stops that attempt from committing, and gives the options for writgate_gate_settle.
  writgate::Object fence(const std::string& request, std::int64_t marker) {
    query(R"(
        insert into writgate_markers (request, attempt) values (?, ?)
        on conflict (request) do update set attempt = excluded.attempt
        where writgate_markers.result is null and writgate_markers.attempt < excluded.attempt)",
          {request, std::to_string(marker)});
    // If the row has been removed since, the horizon stands for it.
    const Row row = query(R"(
        select coalesce(attempt, horizon), result, horizon
        from (select coalesce(max(attempt), 0) as horizon from writgate_markers where request = '')
        left join writgate_markers on request = ?)",
                          {request});
    writgate::Object report{{"request", request},
                            {"marker", marker},
                            {"attempt", std::stoll(row.at(0).value())},
                            {"removed", std::stoll(row.at(2).value())}};
    if (const auto& result = row.at(1)) report.set("result", *result);
    return report;
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};
