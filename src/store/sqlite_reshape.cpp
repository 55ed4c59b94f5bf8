#include "store/sqlite_reshape.hpp"

#include <map>

namespace wg::store {
namespace {

// SQLite balances a page with two of its neighbours.
constexpr std::uint64_t kReachOfBalance = std::uint64_t{3} * 4096;

// At least this much of a row is in its table's page. The rest is in overflow pages, and stays
// there.
std::uint64_t size_in_page(std::uint64_t size) { return size <= 4000 ? size + 4 : 489; }

using Neighbours = std::map<std::uint64_t, std::string>;

// Collects the rows that follow each id, in the order of `sql` and of `before`.
void collect_neighbours(SqliteConnection& connection, const char* sql, auto id, auto end,
                        auto before, Neighbours& found) {
  while (id != end) {
    auto select = connection.prepare(sql);
    select.bind(*id);
    for (std::uint64_t distance = 0; distance < kReachOfBalance;) {
      if (!select.step()) return;
      const std::uint64_t row = select.number(0);
      bool is_reshaped = false;
      for (; id != end && !before(row, *id); ++id) {
        is_reshaped = *id == row;
        distance = 0;
      }
      if (is_reshaped) continue;
      distance += size_in_page(select.number(1));
      found.try_emplace(row, select.bytes(2));
    }
  }
}

}  // namespace

void reshape_without_copies(SqliteConnection& connection, const ErasableTable& table,
                            const std::set<std::uint64_t>& ids,
                            const std::function<void()>& reshape) {
  if (ids.empty()) return;
  Neighbours neighbours;
  collect_neighbours(connection, table.upwards, ids.begin(), ids.end(), std::less(), neighbours);
  collect_neighbours(connection, table.downwards, ids.rbegin(), ids.rend(), std::greater(),
                     neighbours);
  for (const std::uint64_t id : ids) connection.prepare(table.blank).bind(id).step();
  for (const auto& [id, value] : neighbours) connection.prepare(table.blank).bind(id).step();
  // Otherwise SQLite need not write a page that it frees, nor so the zeros.
  connection.script("PRAGMA secure_delete = ON");
  reshape();
  connection.script("PRAGMA secure_delete = FAST");
  for (const auto& [id, value] : neighbours)
    connection.prepare(table.overwrite).bind(value).bind(id).step();
}

}  // namespace wg::store
