#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "store/sqlite_segment.hpp"
#include "store/store.hpp"

// Rows that have left the journal are in sorted runs, and the newest run that has a key gives its
// value. A flush writes a run of level 0, and eight runs of one level are merged into one of the
// next. So storing a row costs a share of a few pages written in order, however large the store is.
// A removed row is taken out of every run, so that no range has to step over what is gone.
namespace wg::store {

struct RunsVersion {
  std::uint64_t flushes = 0;
  std::uint64_t token = 0;  // changes with any segment
};

struct Segment {
  std::uint64_t id = 0;
  std::uint64_t token = 0;        // changes with its blocks
  std::uint64_t start_pages = 0;  // of its two filters
  std::uint64_t key_pages = 0;
  std::string first_key;  // rows before it have been merged away
  std::string last_key;
};

// Run n of level 0 is flush n. Run n of a higher level is made of runs 8n to 8n + 7 of the one
// below.
struct Run {
  std::uint64_t level = 0;
  std::uint64_t number = 0;
  std::vector<Segment> segments;  // in order
};

// The runs at one token, and the answers that they have given lately.
struct RunsLayout;

// What the connections of a process have read lately. Tokens keep it valid across commits.
class RunsCache {
 private:
  friend class Runs;
  // Blocks, outlines and pages of filters, by their segment's token plus their number.
  using Parts = std::unordered_map<std::uint64_t, std::shared_ptr<const void>>;

  std::mutex mutex_;
  std::uint64_t token_ = 0;
  std::shared_ptr<RunsLayout> layout_;
  Parts young_;  // becomes `old_` when it is full
  Parts old_;
  std::size_t young_memory_ = 0;
};

// The runs as one SQLite transaction sees them.
class Runs {
 public:
  Runs(SqliteConnection& connection, RunsCache& cache, std::uint64_t token);

  [[nodiscard]] std::span<const Run> newest_first() const;
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;

  // The first row from `from` to before `to`.
  [[nodiscard]] std::optional<Row> first(std::string_view from, std::string_view to) const;

  struct Found {
    const Segment* segment;
    std::uint64_t number;
    std::shared_ptr<const Block> block;
    std::string_view value;
  };
  [[nodiscard]] std::optional<Found> find(const Run& run, std::string_view key) const;
  // False only if no key of the run has this start.
  [[nodiscard]] bool may_hold(const Run& run, std::string_view start) const;
  [[nodiscard]] std::shared_ptr<const Outline> outline(const Segment& segment) const;
  // A merge reads each block once, and would only push others out of the cache.
  enum class Use { again, once };
  [[nodiscard]] std::shared_ptr<const Block> block(const Segment& segment, std::uint64_t number,
                                                   Use use) const;

 private:
  template <typename Part>
  std::shared_ptr<const Part> cached(const Segment& segment, std::uint64_t number) const;
  [[nodiscard]] bool filter_passes(const Segment& segment, std::uint64_t first_block,
                                   std::uint64_t pages, std::uint64_t hash) const;
  // A bit for each of the first 64 runs, which is set if its filters let the start pass.
  [[nodiscard]] std::uint64_t holders(std::string_view start) const;
  [[nodiscard]] bool is_among(const Run& run, std::uint64_t holders) const;
  [[nodiscard]] std::optional<Found> look_up(const Run& run, std::string_view key) const;

  SqliteConnection& connection_;
  RunsCache& cache_;
  std::shared_ptr<RunsLayout> layout_;
};

// Goes through the rows of some runs in order, with the newest value of each key.
class RunsCursor {
 public:
  // With no `to`, it is for a merge.
  RunsCursor(const Runs& runs, std::span<const Run> newest_first, std::string_view from,
             std::optional<std::string_view> to);

  // Null at the end. It lasts until `advance`.
  [[nodiscard]] const RowView* row() const { return least_; }
  void advance();

 private:
  struct Position {
    [[nodiscard]] const RowView& row() const { return block->rows()[at]; }
    std::span<const Segment> segments;       // from the present one on
    std::shared_ptr<const Outline> outline;  // of that segment
    std::size_t place = 0;                   // in it
    std::shared_ptr<const Block> block;
    std::size_t at = 0;
  };

  // Moves on to a row if it is at none. False if the run has no more in the range.
  bool settle(Position& position) const;
  void choose_least();

  const Runs& runs_;
  const std::string_view from_;
  const std::optional<std::string_view> to_;
  std::vector<Position> positions_;
  const RowView* least_ = nullptr;
};

}  // namespace wg::store
