#pragma once

#include <functional>
#include <set>

#include "store/sqlite_connection.hpp"

// SQLite overwrites a row of the same size where it lies, and appends a row without moving others.
// Any other change can move the rows near it between pages, and leave copies of them in unused
// space, which their own erasure would later miss.
namespace wg::store {

// The queries of a table whose erasable column is a blob.
struct ErasableTable {
  // Both give the id, the row's size and the erasable column, from a given id on.
  const char* upwards;
  const char* downwards;
  const char* blank;      // takes an id, and sets that column to zeros of the same size
  const char* overwrite;  // takes that column and an id
};

// Calls `reshape`, which may remove the rows `ids` or insert them with zeros, while those rows and
// all that could move hold only zeros.
void reshape_without_copies(SqliteConnection& connection, const ErasableTable& table,
                            const std::set<std::uint64_t>& ids,
                            const std::function<void()>& reshape);

}  // namespace wg::store
