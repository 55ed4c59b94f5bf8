#include "store/postgres_tables.hpp"

#include "base/error.hpp"
#include "base/pack.hpp"
#include "store/store.hpp"

namespace wg::store {
namespace {

// Whether the vacuum of `table` could drop all that was deleted before the transaction `since`.
// One that freezes leaves the oldest transaction that it had to respect in relfrozenxid.
bool vacuum_past(PostgresConnection& connection, const char* vacuum, std::string_view table,
                 std::string_view since) {
  connection.queue(vacuum);
  connection.trip();
  // A role that does not own the table is only warned.
  if (!connection.warning().empty()) {
    fail(Fault::store,
         "erased evidence is still in the files of {}; erase again as the tables' owner ({})",
         connection.label(), connection.warning());
  }
  return connection
             .ask(
                 "SELECT age(relfrozenxid) < age($2::xid) FROM pg_class"
                 " WHERE oid = $1::text::regclass",
                 {table, since})
             .number(0, 0) != 0;
}

}  // namespace

void create_postgres_tables(PostgresConnection& connection) {
  if (connection.ask("SELECT to_regclass('writgate_format') IS NOT NULL").number(0, 0) != 0) {
    const PostgresRows used = connection.ask(
        "SELECT EXISTS (SELECT FROM writgate_records) OR EXISTS (SELECT FROM writgate_state)");
    if (used.number(0, 0) == 0) return;
    fail(Fault::refused, "{} already holds a gate's tables; choose another database or schema",
         connection.label());
  }
  // ANALYZE would copy samples of evidence into pg_statistic, where no erasure reaches.
  // The state's pages keep room, so that a row can change without touching the index.
  for (const char* sql : {
           "BEGIN",
           "SET LOCAL synchronous_commit = on",
           "CREATE TABLE writgate_format (version int8 NOT NULL)",
           "CREATE TABLE writgate_lock ()",
           "CREATE TABLE writgate_records (idx int8 PRIMARY KEY, line bytea NOT NULL)",
           "CREATE TABLE writgate_evidence"
           " (idx int8 PRIMARY KEY, labels bytea NOT NULL, body bytea NOT NULL)",
           "ALTER TABLE writgate_evidence ALTER labels SET STATISTICS 0,"
           " ALTER body SET STATISTICS 0, ALTER body SET STORAGE EXTERNAL",
           "CREATE TABLE writgate_state (key bytea PRIMARY KEY, value bytea NOT NULL)"
           " WITH (fillfactor = 70, vacuum_truncate = false)",
       }) {
    connection.queue(sql);
  }
  connection.queue("INSERT INTO writgate_format VALUES ($1::int8)", {big_endian(kFormatVersion)});
  connection.queue("COMMIT");
  connection.trip();
}

std::string next_transaction_id(PostgresConnection& connection) {
  return std::string(connection.ask("SELECT pg_current_xact_id()::xid").bytes(0, 0));
}

bool try_rewriting_evidence(PostgresConnection& connection, std::string_view since) {
  // Everyone else would queue behind a long wait for the table's lock.
  connection.ask(
      "SELECT set_config('lock_timeout', '100ms', false),"
      " set_config('statement_timeout', '0', false)");
  try {
    // A rewrite copies the rows that an older snapshot can still see. The tiny table shows first,
    // and at no cost, whether there is one.
    return vacuum_past(connection, "VACUUM FREEZE writgate_format", "writgate_format", since) &&
           vacuum_past(connection, "VACUUM FULL writgate_evidence", "writgate_evidence", since);
  } catch (const Error&) {
    if (connection.failure_code() != "55P03") throw;  // lock_not_available
    return false;
  }
}

}  // namespace wg::store
