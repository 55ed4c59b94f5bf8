// The shop's database, which the shop and its payment service share.
#pragma once

#include <sqlite3.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
#include <writgate/writgate.hpp>

class Orders {
 public:
  explicit Orders(const std::string& folder) {
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2((folder + "/orders.db").c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(opened);
    if (status != SQLITE_OK) throw std::runtime_error(sqlite3_errmsg(opened));
    sqlite3_busy_timeout(opened, 5000);
  }

  // Runs one statement, and returns its first row, which is empty if there is none.
  std::vector<std::string> query(const char* sql, const std::vector<std::string>& values) {
    sqlite3_stmt* prepared = nullptr;
    sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared,
                                                                          sqlite3_finalize);
    int place = 0;
    for (const std::string& value : values) {
      sqlite3_bind_text64(prepared, ++place, value.data(), value.size(), SQLITE_STATIC,
                          SQLITE_UTF8);
    }
    const int status = sqlite3_step(prepared);
    if (status == SQLITE_DONE) return {};
    if (status != SQLITE_ROW) throw std::runtime_error(sqlite3_errmsg(database_.get()));
    std::vector<std::string> row;
    row.reserve(sqlite3_column_count(prepared));
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      row.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(prepared, i)));
    }
    // A write commits only when its statement ends, and that can fail.
    if (sqlite3_reset(prepared) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(database_.get()));
    return row;
  }

  writgate::User signed_in(const std::string& token) {
    const auto row = query("SELECT id, role FROM staff WHERE token = ?", {token});
    if (row.empty()) throw std::runtime_error("nobody is signed in with that token");
    return {row[0], {row[1]}};
  }
  // Someone who has left has no roles.
  writgate::User user(const std::string& id) {
    return {id, query("SELECT role FROM staff WHERE id = ?", {id})};
  }

  writgate::Object order(const std::string& id) {
    const auto row = query(R"(
        SELECT customer, status, country, cents,
               (SELECT coalesce(sum(cents), 0) FROM refunds WHERE order_id = id), note
        FROM orders WHERE id = ?)",
                           {id});
    if (row.empty()) throw writgate::Refuse("There is no such order.");
    return {{"customer", row[0]},
            {"status", row[1]},
            {"country", row[2]},
            {"currency", "EUR"},
            {"paid", writgate::Decimal::from_units(std::stoll(row[3]), 2)},
            {"refunded", writgate::Decimal::from_units(std::stoll(row[4]), 2)},
            {"note", row[5]}};
  }
  writgate::Object facts(const writgate::Request& request) {
    return {{"order", order(request.args()["order_id"].string())}};
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};
