#pragma once

#include "store/postgres_connection.hpp"

// What only the tables' owner does.
namespace wg::store {

// Takes over tables that are there and empty. Throws Fault::refused if they hold anything.
void create_postgres_tables(PostgresConnection& connection);

// Rewrites the evidence table without its deleted rows. Returns false, having held nobody up for
// long, if an open transaction still stands in the way. `since` is from `next_transaction_id`,
// asked after they were deleted.
bool try_rewriting_evidence(PostgresConnection& connection, std::string_view since);
std::string next_transaction_id(PostgresConnection& connection);

}  // namespace wg::store
