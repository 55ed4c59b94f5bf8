#pragma once

#include <functional>

#include "store/postgres_connection.hpp"
#include "store/store.hpp"

// Finding entries: by their place, and through the index tables.
namespace wg::store {

// One round trip for a query, always in the same snapshot.
using PostgresQuery = std::function<PostgresRows(std::string_view, PostgresConnection::Parameters)>;

void scan_postgres(const PostgresQuery& ask, const Scan& scan, const Visitor& visit);

// What `entries` add to writgate_members, a column in each array.
struct MemberRows {
  explicit MemberRows(const std::vector<EntryView>& entries);

  PostgresArray terms;
  PostgresArray blocks{PostgresArray::Of::int8};
  PostgresArray bits{PostgresArray::Of::bit};
};

}  // namespace wg::store
