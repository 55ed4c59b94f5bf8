#pragma once

#include "store/sqlite_connection.hpp"
#include "store/store.hpp"

// The log: the table `entries`, whose lines are in compact form, with its evidence and postings.
namespace wg::store {

struct LogEnds {
  std::uint64_t indexed = 0;   // the entries before it have postings
  std::uint64_t evidence = 0;  // in bytes
};

void scan_entries(SqliteConnection& connection, const Scan& scan, const Visitor& visit);
// For a scan with a label or members.
void search_entries(SqliteConnection& connection, std::uint64_t indexed_end, const Scan& scan,
                    const Visitor& visit);

// Stores a batch's entries, erasures and removals.
void change_entries(SqliteConnection& connection, LogEnds& ends, const Batch& batch);

}  // namespace wg::store
