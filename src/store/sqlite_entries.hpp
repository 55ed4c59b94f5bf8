#pragma once

#include "store/sqlite_connection.hpp"
#include "store/store.hpp"

// The log: the table `entries`, whose lines are in compact form, and its postings. `indexed_end` is
// the journal's.
namespace wg::store {

void scan_entries(SqliteConnection& connection, const Scan& scan, const Visitor& visit);
// For a scan with a label or members.
void search_entries(SqliteConnection& connection, std::uint64_t indexed_end, const Scan& scan,
                    const Visitor& visit);

// Stores a batch's entries, erasures and removals. Returns the new `indexed_end`.
std::uint64_t change_entries(SqliteConnection& connection, std::uint64_t indexed_end,
                             const Batch& batch);

}  // namespace wg::store
