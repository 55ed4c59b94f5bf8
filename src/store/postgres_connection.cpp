#include "store/postgres_connection.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/error.hpp"
#include "base/pack.hpp"
#include "base/text.hpp"
#include "store/postgres_library.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kMaxParameterSize = std::size_t{1} << 30;  // the server's own limit
constexpr std::size_t kArrayHeaderSize = 20;
constexpr std::uint64_t kNullSize = 0xffffffff;
constexpr Time kPostgresEpoch{std::chrono::seconds(946'684'800)};

std::string four_bytes(std::uint64_t number) { return big_endian(number).substr(4); }

std::uint64_t number_of(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::string one_line(std::string text) {
  std::erase(text, '\t');
  std::replace(text.begin(), text.end(), '\n', ' ');
  return inert(trim_saved_text(text));
}

std::string_view field_of(const PGresult* result, int field) {
  const char* text = libpq().PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

PGconn* dial(const std::string& url) {
  // What the URL says overrides whatever comes before it here.
  const std::array<const char*, 9> keywords{
      "connect_timeout",  "keepalives_idle",      "keepalives_interval",
      "keepalives_count", "target_session_attrs", "fallback_application_name",
      "dbname",           "client_encoding"};
  const std::array<const char*, 9> values{"10",         "10",       "5",         "3",
                                          "read-write", "writgate", url.c_str(), "UTF8"};
  PGconn* connection = libpq().PQconnectdbParams(keywords.data(), values.data(), 1);
  if (connection == nullptr) throw std::bad_alloc();
  return connection;
}

}  // namespace

PostgresRows::PostgresRows(pg_result* result) : result_(result, libpq().PQclear) {}

int PostgresRows::size() const { return libpq().PQntuples(result_.get()); }

std::string_view PostgresRows::bytes(int row, int column) const {
  // libpq would print a complaint.
  if (row >= size()) fail(Fault::store, "a table of the PostgreSQL store has lost a row");
  return {libpq().PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(libpq().PQgetlength(result_.get(), row, column))};
}

std::optional<std::string> PostgresRows::value(int row, int column) const {
  const std::string_view found = bytes(row, column);
  if (libpq().PQgetisnull(result_.get(), row, column) != 0) return std::nullopt;
  return std::string(found);
}

std::uint64_t PostgresRows::number(int row, int column) const {
  return number_of(bytes(row, column));
}

Time PostgresRows::time(int row, int column) const {
  return kPostgresEpoch + Duration(number(row, column));
}

std::vector<std::optional<std::string>> PostgresRows::array(int row, int column) const {
  std::vector<std::optional<std::string>> elements;
  const std::string_view whole = bytes(row, column);
  for (std::size_t at = kArrayHeaderSize; at < whole.size();) {
    const std::uint64_t size = number_of(whole.substr(at, 4));
    at += 4;
    if (size == kNullSize) {
      elements.emplace_back();
    } else {
      elements.emplace_back(whole.substr(at, size));
      at += size;
    }
  }
  return elements;
}

// As array_recv reads it: dimensions, flags, element type, length and lower bound.
PostgresArray::PostgresArray(Of type) {
  for (const int word : {1, 0, static_cast<int>(type), 0, 1}) bytes_ += four_bytes(word);
}

void PostgresArray::add(std::optional<std::string_view> element) {
  bytes_.append(four_bytes(element ? element->size() : kNullSize)).append(element.value_or(""));
  bytes_.replace(12, 4, four_bytes(++count_));
}

std::string postgres_time(Time time) { return big_endian((time - kPostgresEpoch).count()); }

PostgresConnection::PostgresConnection(const PostgresAddress& address, Duration patience)
    : label_(address.label),
      schema_(address.schema),
      patience_(patience),
      connection_(dial(address.url), libpq().PQfinish) {
  const Libpq& pq = libpq();
  check(pq.PQstatus(connection_.get()) == CONNECTION_OK);
  pq.PQsetNoticeReceiver(connection_.get(), take_notice, this);
  check(pq.PQsetnonblocking(connection_.get(), 1) == 0);
  check(pq.PQenterPipelineMode(connection_.get()) == 1);
}

void PostgresConnection::take_notice(void* self, const pg_result* notice) noexcept {
  if (field_of(notice, PG_DIAG_SEVERITY_NONLOCALIZED) != "WARNING") return;
  std::string& warning = static_cast<PostgresConnection*>(self)->warning_;
  try {
    warning = one_line(std::string(field_of(notice, PG_DIAG_MESSAGE_PRIMARY)));
  } catch (const std::bad_alloc&) {
    warning = "?";  // fits without allocating
  }
}

void PostgresConnection::check(bool succeeded) {
  if (!succeeded) fail_with(nullptr);
}

// An error's detail and context are left out, since they quote rows.
void PostgresConnection::fail_with(const pg_result* error) {
  fit_ = false;
  failure_code_ = field_of(error, PG_DIAG_SQLSTATE);
  dropped_ = failure_code_.empty() || field_of(error, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR";
  std::string_view cause = field_of(error, PG_DIAG_MESSAGE_PRIMARY);
  if (cause.empty()) cause = libpq().PQerrorMessage(connection_.get());
  const bool lacks_right = failure_code_ == "42501";
  fail(Fault::store, "the store {} failed: {}{}", label_, one_line(std::string(cause)),
       lacks_right ? ". Erasing, archiving and upgrading take the role that owns the tables, and "
                     "hosts need the grants in docs/postgresql.md"
                   : "");
}

std::string PostgresConnection::with_schema(std::string_view sql) const {
  std::string whole;
  for (std::size_t at = 0; (at = sql.find('@')) != std::string_view::npos;) {
    whole.append(sql.substr(0, at)).append(schema_).append(schema_.empty() ? "" : ".");
    sql.remove_prefix(at + 1);
  }
  return whole.append(sql);
}

void PostgresConnection::queue(std::string_view sql, const Parameters& parameters) {
  fit_ = false;  // until its answer has been read
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const std::string_view parameter : parameters) {
    if (parameter.size() >= kMaxParameterSize) {
      fail(Fault::store, "one commit to {} must be under 1 GiB", label_);
    }
    values.push_back(parameter.empty() ? "" : parameter.data());  // a null pointer would be NULL
    sizes.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector<int> binary(values.size(), 1);
  check(libpq().PQsendQueryParams(connection_.get(), with_schema(sql).c_str(),
                                  static_cast<int>(values.size()), nullptr, values.data(),
                                  sizes.data(), binary.data(), 1) == 1);
}

void PostgresConnection::exchange_bytes() {
  using std::chrono::steady_clock;
  const Libpq& pq = libpq();
  const int unsent = pq.PQflush(connection_.get());
  check(unsent >= 0);
  if (pq.PQisBusy(connection_.get()) == 0) return;  // flushing reads too
  pollfd socket{pq.PQsocket(connection_.get()),
                static_cast<short>(unsent != 0 ? POLLIN | POLLOUT : POLLIN), 0};
  check(socket.fd >= 0);
  for (const auto deadline = steady_clock::now() + patience_; socket.revents == 0;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (left.count() <= 0) {
      fail(Fault::store, "the store {} has not answered for {}", label_,
           format_duration(patience_));
    }
    poll(&socket, 1, static_cast<int>(left.count()));
  }
  // The server's last words are worth more than the news that it has hung up.
  if (pq.PQconsumeInput(connection_.get()) != 1) check(pq.PQisBusy(connection_.get()) == 0);
}

pg_result* PostgresConnection::next_result() {
  while (libpq().PQisBusy(connection_.get()) != 0) exchange_bytes();
  return libpq().PQgetResult(connection_.get());
}

std::vector<PostgresRows> PostgresConnection::read_answers() {
  std::vector<PostgresRows> answers;
  for (bool between_statements = false;;) {
    PGresult* result = next_result();
    PostgresRows owned(result);
    // One null ends each statement's results. Two mean that no more will come.
    check(result != nullptr || !between_statements);
    between_statements = result == nullptr;
    if (result == nullptr) continue;
    switch (libpq().PQresultStatus(result)) {
      case PGRES_TUPLES_OK:
        answers.push_back(std::move(owned));
        break;
      case PGRES_COMMAND_OK:
        break;
      case PGRES_PIPELINE_SYNC:
        return answers;
      default:
        fail_with(result);
    }
  }
}

std::vector<PostgresRows> PostgresConnection::trip() {
  fit_ = false;
  warning_.clear();
  check(libpq().PQpipelineSync(connection_.get()) == 1);
  std::vector<PostgresRows> answers = read_answers();
  fit_ = true;
  return answers;
}

PostgresRows PostgresConnection::ask(std::string_view sql, const Parameters& parameters) {
  queue(sql, parameters);
  return std::move(trip().back());
}

void PostgresConnection::run(std::string_view script) {
  const Libpq& pq = libpq();
  fit_ = false;
  warning_.clear();
  check(pq.PQexitPipelineMode(connection_.get()) == 1);
  check(pq.PQsendQuery(connection_.get(), with_schema(script).c_str()) == 1);
  while (PGresult* result = next_result()) {
    const PostgresRows owned(result);
    const ExecStatusType status = pq.PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail_with(result);
  }
  check(pq.PQenterPipelineMode(connection_.get()) == 1);
  fit_ = true;
}

void PostgresConnection::require_no_warning() {
  if (warning_.empty()) return;
  fail(Fault::store, "the store {} did not confirm a commit: {}", label_, warning_);
}

void PostgresConnection::roll_back() noexcept {
  if (!fit_) return;
  try {
    queue("ROLLBACK");
    rolling_back_ = true;
    fit_ =
        libpq().PQpipelineSync(connection_.get()) == 1 && libpq().PQflush(connection_.get()) == 0;
  } catch (const std::exception&) {
    // It is unfit now, and closing it does as well.
  }
}

// Nothing is sent while an answer is due, since a pooler may hand the server's connection to
// another client once that answer passes.
bool PostgresConnection::wake() {
  try {
    if (std::exchange(rolling_back_, false)) read_answers();
  } catch (const Error&) {
    if (!dropped_) throw;
    return false;
  }
  // A server that is asked nothing speaks only to say goodbye.
  pollfd socket{libpq().PQsocket(connection_.get()), POLLIN, 0};
  return poll(&socket, 1, 0) == 0;
}

}  // namespace wg::store
