#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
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
  [[nodiscard]] std::optional<std::string> value(int row, int column) const;  // none for NULL
  // A boolean, or an integer that is not negative.
  [[nodiscard]] std::uint64_t number(int row, int column) const;
  [[nodiscard]] Time time(int row, int column) const;
  [[nodiscard]] std::vector<std::optional<std::string>> array(int row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// A parameter that is an array. An int8 is given as big_endian(number).
class PostgresArray {
 public:
  enum class Of { bytea = 17, int8 = 20, text = 25, bit = 1560 };  // the types' OIDs
  explicit PostgresArray(Of type = Of::bytea);
  void add(std::optional<std::string_view> element);
  [[nodiscard]] bool empty() const { return count_ == 0; }
  operator std::string_view() const { return bytes_; }

 private:
  std::string bytes_;
  std::uint32_t count_ = 0;
};

// Parameters of the types timestamptz and bool.
std::string postgres_time(Time time);
constexpr std::string_view postgres_bool(bool value) { return {value ? "\1" : "\0", 1}; }

// One connection in pipeline mode, for one thread at a time. Statements are queued, and all go in
// one round trip. Any failure leaves it unfit for use, and closing it ends its transaction.
//
// Nothing outlives a transaction at the server, so that a pooler can run each on another of its
// connections. In SQL, "@name" is that name in the store's schema.
class PostgresConnection {
 public:
  using Parameters = std::vector<std::string_view>;

  // `patience` is the longest that the server may stay silent while an answer is due.
  PostgresConnection(const PostgresAddress& address, Duration patience);
  PostgresConnection(const PostgresConnection&) = delete;
  PostgresConnection& operator=(const PostgresConnection&) = delete;

  void queue(std::string_view sql, const Parameters& parameters = {});
  // The answers of the queued statements that give rows, in order.
  std::vector<PostgresRows> trip();
  // Queues one more that gives rows, and returns only those.
  PostgresRows ask(std::string_view sql, const Parameters& parameters = {});
  // Sends statements as one message, which the server runs to its end without this process.
  void run(std::string_view script);
  // Ends the transaction, and does not wait to hear back.
  void roll_back() noexcept;
  // Call it before using one that has been idle. False if it has died meanwhile.
  [[nodiscard]] bool wake();
  // A commit whose wait for a synchronous standby is cancelled succeeds, with only a warning.
  void require_no_warning();

  [[nodiscard]] bool is_fit() const { return fit_; }
  // After a failure: whether the other end hung up, and the SQLSTATE if it said why.
  [[nodiscard]] bool was_dropped() const { return dropped_; }
  [[nodiscard]] const std::string& failure_code() const { return failure_code_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  // What the store's functions take as their first argument.
  [[nodiscard]] const std::string& schema() const { return schema_; }
  [[nodiscard]] std::string with_schema(std::string_view sql) const;

 private:
  static void take_notice(void* self, const pg_result* notice) noexcept;
  void check(bool succeeded);
  [[noreturn]] void fail_with(const pg_result* error);
  void exchange_bytes();
  pg_result* next_result();
  std::vector<PostgresRows> read_answers();

  const std::string label_;
  const std::string schema_;
  const Duration patience_;
  bool rolling_back_ = false;
  bool fit_ = true;
  bool dropped_ = false;
  std::string failure_code_;
  std::string warning_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace wg::store
