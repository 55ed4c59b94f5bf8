#pragma once

#include <functional>
#include <map>

#include "store/postgres_connection.hpp"
#include "store/store.hpp"

// Finding entries: by their place, and through the index tables.
namespace wg::store {

// One round trip for a query, always in the same snapshot.
using PostgresQuery =
    std::function<PostgresRows(std::string_view, const PostgresConnection::Parameters&)>;

using Entries = std::map<std::uint64_t, Entry>;

// A scan of one entry takes no trip if that is among the `fetched`.
void scan_postgres(const PostgresQuery& ask, const Scan& scan, const Visitor& visit,
                   const Entries& fetched = {});

// As many of these entries, with their evidence, as one page holds.
Entries fetch_postgres_entries(const PostgresQuery& ask, const std::vector<std::uint64_t>& indexes);

// What `entries` add to writgate_members, a column in each array.
struct MemberRows {
  explicit MemberRows(const std::vector<EntryView>& entries);

  PostgresArray terms;
  PostgresArray blocks{PostgresArray::Of::int8};
  PostgresArray bits{PostgresArray::Of::bit};
};

}  // namespace wg::store
