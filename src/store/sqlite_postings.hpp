#pragma once

#include <map>
#include <set>

#include "store/sqlite_connection.hpp"
#include "store/store.hpp"

// The index of entries by label and by member. A posting is a 32-bit hash of one of those, and an
// entry's place in its span. A span's postings are in buckets, by hash, and each bucket is a row.
//
// No commit writes to a page at random. Once 2,048 entries have been appended, they become a short
// span in the table `recent_postings`, and sixteen of those become a long span in `postings`. A
// search reads a bucket of each span, and the entries that are in none yet.
namespace wg::store {

constexpr std::uint64_t kShortSpan = 2048;
constexpr std::uint64_t kLongSpan = 32768;

// The index of the entries before `end`, a multiple of kShortSpan, in one SQLite transaction.
class Postings {
 public:
  Postings(SqliteConnection& connection, std::uint64_t end) : connection_(connection), end_(end) {}

  // Calls `visit` with the indexes in one span after another, all in the order of `scan`, until it
  // returns false, which this then does too. They are those of all entries that match the label and
  // the members, and maybe of others.
  using Visit = std::function<bool(const std::vector<std::uint64_t>&)>;
  [[nodiscard]] bool search(const Scan& scan, const Visit& visit) const;

  // These take effect with `store`.
  void extend(std::uint64_t end);  // the entries that it takes in must be added next
  void add(const EntryView& entry);
  void erase_labels(std::uint64_t index, std::string_view labels);
  void clear_long_span(std::uint64_t first);
  void store();

  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] std::uint64_t long_end() const { return end_ / kLongSpan * kLongSpan; }

 private:
  struct Tier;
  struct Term;
  struct Edit {
    bool is_cleared = false;
    std::set<std::uint16_t> erased;  // places
    std::string added;
  };
  using Edits = std::map<std::uint64_t, Edit>;  // by bucket

  Edit& edit(const Term& term, std::uint64_t index);
  [[nodiscard]] std::uint16_t place_of(std::uint64_t index) const;
  void add(const Term& term, std::uint64_t index);
  [[nodiscard]] bool search(const Tier& tier, const Scan& scan, const Visit& visit) const;
  [[nodiscard]] std::vector<std::uint64_t> search_span(const Tier& tier, std::uint64_t span,
                                                       const std::vector<Term>& terms) const;
  void store(const Tier& tier, const Edits& edits);

  SqliteConnection& connection_;
  std::uint64_t end_;
  Edits short_edits_;
  Edits long_edits_;
};

}  // namespace wg::store
