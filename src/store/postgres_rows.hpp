#pragma once

#include <map>

#include "store/postgres_connection.hpp"
#include "store/store.hpp"

namespace wg::store {

// Whether the row lives in the queue's table.
bool is_queue_key(std::string_view key);

// Gathers the rows and ranges that a reader has said it will want, and fetches them with the next
// one that it must have.
class RowFetcher {
 public:
  using Value = std::optional<std::string>;
  using Bounds = std::pair<std::string, std::string>;
  struct Answer {
    std::map<std::string, Value, std::less<>> rows;  // each that was asked for by its key
    std::map<Bounds, std::vector<Row>> firsts;
    std::vector<Row> range;
    std::map<std::string, Value, std::less<>> stamps;  // of the queue's rows among all those
  };
  struct Range {
    std::string_view from;
    std::string_view to;
    std::size_t limit = 0;
  };

  void hint(std::string key) { keys_.push_back(std::move(key)); }
  void hint(Bounds bounds) { firsts_.push_back(std::move(bounds)); }

  // Queues the one statement that asks for all of the hints, and for `range`.
  void ask(PostgresConnection& connection, const std::optional<Range>& range) const;
  // Reads that statement's answer, and forgets the hints.
  Answer take(const PostgresRows& found);

 private:
  std::vector<std::string> keys_;
  std::vector<Bounds> firsts_;
};

}  // namespace wg::store
