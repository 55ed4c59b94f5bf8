#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The store's code on the server. It is there so that its plans are kept through a pooler, and so
// that a commit is one statement, which ends even if its client stops.
namespace wg::store {

// A read of a longer value is checked by its SHA-256.
constexpr std::size_t kLongestComparedValue = 512;
// The index tables have a row for each term and each block of this many entries, with a bit for
// each.
constexpr std::size_t kBlockSize = 256;
// The SQLSTATE with which a fenced server refuses a commit, before it stores anything.
constexpr std::string_view kReadOnlyState = "25006";

// The statements that create the functions and procedures.
std::string postgres_routines();

// A query for the rows of writgate_labels that stand for `evidence`, a table or subquery.
std::string label_rows_sql(std::string_view evidence);
// A statement that adds the bits of the query `rows` to an index table.
std::string add_to_index_sql(std::string_view table, std::string_view rows);

}  // namespace wg::store
