#include "store/sqlite_reshape.hpp"

#include <map>

namespace wg::store {
namespace {

// SQLite balances a page with two of its neighbours.
constexpr std::uint64_t kReachOfBalance = std::uint64_t{3} * 4096;

// At least this much of a row is in its table's page. The rest is in overflow pages, and stays
// there.
std::uint64_t size_in_page(std::uint64_t size) { return size <= 4000 ? size + 4 : 489; }

using Neighbours = std::map<std::uint64_t, std::vector<std::string>>;

// Collects the rows that follow each id, in the order of `sql` and of `before`.
void collect_neighbours(SqliteConnection& connection, const char* sql, int columns, auto id,
                        auto end, auto before, Neighbours& found) {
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
      const auto [values, is_new] = found.try_emplace(row);
      for (int i = 0; is_new && i < columns; ++i) values->second.emplace_back(select.bytes(2 + i));
    }
  }
}

}  // namespace

void reshape_without_copies(SqliteConnection& connection, const ErasableTable& table,
                            const std::set<std::uint64_t>& ids,
                            const std::function<void()>& reshape) {
  Neighbours neighbours;
  collect_neighbours(connection, table.upwards, table.columns, ids.begin(), ids.end(), std::less(),
                     neighbours);
  collect_neighbours(connection, table.downwards, table.columns, ids.rbegin(), ids.rend(),
                     std::greater(), neighbours);
  for (const std::uint64_t id : ids) connection.prepare(table.blank).bind(id).step();
  for (const auto& [id, values] : neighbours) connection.prepare(table.blank).bind(id).step();
  reshape();
  for (const auto& [id, values] : neighbours) {
    auto update = connection.prepare(table.overwrite);
    for (const std::string& value : values) update.bind(value);
    update.bind(id).step();
  }
}

}  // namespace wg::store
