#pragma once

#include "store/postgres_connection.hpp"

// The layout, which only the tables' owner makes or changes.
namespace wg::store {

// The format of the store that `connection` sees, if it sees one.
std::optional<std::int64_t> postgres_format(PostgresConnection& connection);

// Takes over tables that are there and empty. Throws Fault::refused if they hold anything.
void create_postgres_tables(PostgresConnection& connection);
// From format 1, in one transaction. Does nothing to a store of another format.
void upgrade_postgres_tables(PostgresConnection& connection);

// Statements that start a durable transaction in the store's schema, and that then take the role of
// the tables' owner, who must own whatever is made.
std::string postgres_preamble(const PostgresConnection& connection);
std::string act_as_owner_sql();
// Statements that give a table the options of writgate_evidence, and that make an index table.
std::string evidence_options_sql(std::string_view table);
std::string index_table_sql(std::string_view table);
// Gives each role the `privileges` on `to` that it has on `from`, and no others.
std::string copy_grants_sql(std::string_view from, std::string_view to,
                            std::string_view privileges);

}  // namespace wg::store
