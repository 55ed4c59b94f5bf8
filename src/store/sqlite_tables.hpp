#pragma once

#include "store/sqlite_connection.hpp"

namespace wg::store {

// Gives an empty file the tables of an empty store.
void create_sqlite_tables(SqliteConnection& connection);
// Refuses a file that is not a store, or is of another format.
void check_sqlite_format(SqliteConnection& connection, const std::string& path);

// Whether it is of format 1, or its upgrade was cut short.
bool needs_sqlite_upgrade(SqliteConnection& connection);
// Hold the writers' lock file.
void upgrade_sqlite_tables(SqliteConnection& connection);

}  // namespace wg::store
