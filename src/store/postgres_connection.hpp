#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"
#include "store/postgres_address.hpp"

struct pg_conn;
struct pg_result;

namespace wg::store {

// The rows that one statement gave, in PostgreSQL's binary form. NULL reads as empty, or as 0.
class PostgresRows {
 public:
  explicit PostgresRows(pg_result* result);
  [[nodiscard]] int size() const;
  [[nodiscard]] std::string_view bytes(int row, int column) const;
  // A boolean, an integer that is not negative, or a timestamp's microseconds since 2000.
  [[nodiscard]] std::uint64_t number(int row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// A parameter of the type bytea[] or int8[]. An int8 is given as big_endian(number).
class PostgresArray {
 public:
  enum class Of { bytea = 17, int8 = 20 };  // the types' OIDs
  explicit PostgresArray(Of type);
  void add(std::string_view element);
  operator std::string_view() const { return bytes_; }

 private:
  std::string bytes_;
  std::uint32_t count_ = 0;
};

// One connection in pipeline mode, for one thread at a time. Statements are queued, and all go in
// one round trip. Any failure leaves it unfit for use, and closing it ends its transaction.
class PostgresConnection {
 public:
  // `patience` is the longest that the server may stay silent while an answer is due.
  PostgresConnection(const PostgresAddress& address, Duration patience);
  PostgresConnection(const PostgresConnection&) = delete;
  PostgresConnection& operator=(const PostgresConnection&) = delete;

  // `sql` must be a literal: statements are prepared once, and known by its address.
  void queue(const char* sql, std::initializer_list<std::string_view> parameters = {});
  // The answers of the queued statements that give rows, in order.
  std::vector<PostgresRows> trip();
  // Queues one more that gives rows, and returns only those.
  PostgresRows ask(const char* sql, std::initializer_list<std::string_view> parameters = {});
  // Ends the transaction, and does not wait to hear back.
  void roll_back() noexcept;

  [[nodiscard]] bool is_fit() const { return fit_; }
  // After a failure: whether the other end hung up, and the SQLSTATE if it said why.
  [[nodiscard]] bool was_dropped() const { return dropped_; }
  [[nodiscard]] const std::string& failure_code() const { return failure_code_; }
  // Of the last trip: the server's warning, if any, and its last command's tag, such as "COMMIT".
  [[nodiscard]] const std::string& warning() const { return warning_; }
  [[nodiscard]] const std::string& last_tag() const { return last_tag_; }
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  static void take_notice(void* self, const pg_result* notice) noexcept;
  void check(bool succeeded);
  [[noreturn]] void fail_with(const pg_result* error);
  void exchange_bytes();

  const std::string label_;
  const Duration patience_;
  std::unordered_map<const char*, std::string> prepared_;
  int trips_unanswered_ = 0;
  bool fit_ = true;
  bool dropped_ = false;
  std::string failure_code_;
  std::string warning_;
  std::string last_tag_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace wg::store
