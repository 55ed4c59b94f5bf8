#pragma once

#include <vector>

#include "visit.hpp"

namespace writgate::console {

// Finds the records that match any of several searches of the log, newest first.
class Finder {
 public:
  // Each of `ways` is the filters of one writgate_gate_log_search. With `by_request`, a request is
  // found once, by its newest record that matches.
  Finder(const Visit& visit, std::vector<Fields> ways, bool by_request);

  struct Found {
    std::vector<Node> records;  // with their details
    std::optional<std::uint64_t> next;
  };
  // At most `limit`, from the "next" of an earlier page if there is one.
  [[nodiscard]] Found page(std::optional<std::uint64_t> from, std::size_t limit) const;

  struct Total {
    std::size_t count = 0;
    bool is_whole = true;  // or else there may be more
  };
  // It reads a bounded number of records, and may run in another thread beside `page`.
  [[nodiscard]] Total total() const;

 private:
  [[nodiscard]] Found read(std::optional<std::uint64_t> from, std::size_t limit, const Fields& more,
                           bool details) const;

  const Visit& visit_;
  std::vector<Fields> ways_;
  bool by_request_;
};

// The place in the log that the query's "from" names.
std::optional<std::uint64_t> place_in(const Visit& visit);

// The filters that could be meant by one word: a request, key, agent, capability, user, data
// subject, writ, trace or resource, or the argument in a resource's name. `filters` apply to each.
std::vector<Fields> ways_to_find(const Visit& visit, const std::string& word,
                                 const Fields& filters);

}  // namespace writgate::console
