// The shop's database, which the shop and its payment service share. Nothing here is Writgate's.
#pragma once

#include <sqlite3.h>

#include <memory>
#include <optional>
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

  // Runs one statement, and returns the first column of its first row.
  std::optional<std::string> query(const char* sql, const std::vector<std::string_view>& values) {
    sqlite3_stmt* prepared = nullptr;
    sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared,
                                                                          sqlite3_finalize);
    int place = 0;
    for (const std::string_view value : values) {
      sqlite3_bind_text64(prepared, ++place, value.data(), value.size(), SQLITE_STATIC,
                          SQLITE_UTF8);
    }
    const int status = sqlite3_step(prepared);
    if (status == SQLITE_DONE) return std::nullopt;
    if (status != SQLITE_ROW) throw std::runtime_error(sqlite3_errmsg(database_.get()));
    return reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0));
  }

  // The user as the gate takes one, by bearer token or by id.
  std::optional<std::string> signed_in(std::string_view token) {
    return query(
        "SELECT json_object('id', id, 'roles', json_array(role)) FROM staff WHERE token = ?",
        {token});
  }
  std::optional<std::string> user(std::string_view id) {
    return query("SELECT json_object('id', id, 'roles', json_array(role)) FROM staff WHERE id = ?",
                 {id});
  }

  // Cents become exact decimals by way of an exponent: 8900e-2 is 89.
  std::optional<std::string> facts(std::string_view order_id) {
    return query(R"(
        SELECT json_object('order', json_object(
            'customer', customer, 'status', status, 'country', country, 'currency', 'EUR',
            'paid', json(cents || 'e-2'),
            'refunded', json((SELECT coalesce(sum(cents), 0) FROM refunds WHERE order_id = id) || 'e-2')))
        FROM orders WHERE id = ?)",
                 {order_id});
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};
