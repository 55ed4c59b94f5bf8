#include "store/postgres_rows.hpp"

#include <algorithm>

#include "base/pack.hpp"

namespace wg::store {

bool is_queue_key(std::string_view key) {
  return key.size() == kQueuePrefix.size() + 8 && key.starts_with(kQueuePrefix);
}

// The ranges are those of `firsts_`, then `range`, and then one for each key of the queue.
void RowFetcher::ask(PostgresConnection& connection, const std::optional<Range>& range) const {
  PostgresArray keys, lows, highs, limits(PostgresArray::Of::int8);
  const auto add_range = [&](const Range& wanted) {
    lows.add(wanted.from);
    highs.add(wanted.to);
    limits.add(big_endian(std::min<std::uint64_t>(wanted.limit, Scan().end)));
  };
  for (const auto& [from, to] : firsts_) add_range({from, to, 1});
  if (range || std::any_of(keys_.begin(), keys_.end(), is_queue_key)) {
    add_range(range.value_or(Range()));
  }
  for (const std::string& key : keys_) {
    if (is_queue_key(key)) {
      add_range({key, key + '\0', 1});
    } else {
      keys.add(key);
    }
  }
  // Planning this takes less than calling the function does.
  if (lows.empty()) {
    return connection.queue(
        "SELECT 0::int8, key, content FROM @writgate_state WHERE key = ANY ($1::bytea[])", {keys});
  }
  connection.queue("SELECT * FROM @writgate_read($1, $2, $3, $4, $5)",
                   {connection.schema(), keys, lows, highs, limits});
}

RowFetcher::Answer RowFetcher::take(const PostgresRows& found) {
  Answer answer;
  for (const std::string& key : keys_) {
    answer.rows.try_emplace(key);
    if (is_queue_key(key)) answer.stamps.try_emplace(key);
  }
  for (const Bounds& bounds : firsts_) answer.firsts.try_emplace(bounds);
  for (int i = 0; i < found.size(); ++i) {
    const std::uint64_t part = found.number(i, 0);
    Row row{std::string(found.bytes(i, 1)), std::string(found.bytes(i, 2))};
    if (is_queue_key(row.key)) answer.stamps[row.key] = found.value(i, 3);
    if (part == 0 || part > firsts_.size() + 1) {
      answer.rows[row.key] = std::move(row.value);
    } else if (part <= firsts_.size()) {
      answer.firsts[firsts_[part - 1]] = {std::move(row)};
    } else {
      answer.range.push_back(std::move(row));
    }
  }
  keys_.clear();
  firsts_.clear();
  return answer;
}

}  // namespace wg::store
