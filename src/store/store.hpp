#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

// A store knows nothing of requests or policies. It keeps an append-only log, and an ordered map
// of rows, and changes both in one durable step. Every failure throws Fault::store.
namespace wg::store {

constexpr int kFormatVersion = 1;

struct Row {
  std::string key;
  std::string value;
  bool operator==(const Row&) const = default;
};

template <typename Text>
struct BasicEntry {
  std::uint64_t index = 0;
  Text line;
  // These two are stored apart from the line, and are empty when absent or erased.
  Text labels;  // keyed digests to find the entry by
  Text evidence;
};
using Entry = BasicEntry<std::string>;
using EntryView = BasicEntry<std::string_view>;

struct Scan {
  std::uint64_t first = 0;
  std::uint64_t end = std::numeric_limits<std::int64_t>::max();  // one past the last
  bool newest_first = false;
  bool with_evidence = false;
  std::vector<std::string> containing;  // only lines that hold each of these
  std::string label;                    // only entries whose labels hold this

  [[nodiscard]] bool admits(std::string_view line) const;  // by `containing`
};

// Returns false to end the scan. The view lasts until it returns; it may use the reader.
using Visitor = std::function<bool(const EntryView&)>;

// One consistent snapshot, taken by its first read, for one thread. It never blocks a writer.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  // The first `limit` rows with from <= key < to, in byte order.
  virtual std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) = 0;
  virtual void scan(const Scan& scan, const Visitor& visit) = 0;
  // Says which rows will be read soon, so that a remote store can fetch them all at its next trip.
  virtual void prefetch(const std::vector<std::string>& /*keys*/) {}
  // The time at a store that many hosts share. A local store has no clock of its own.
  virtual std::optional<Time> now() { return std::nullopt; }

  std::optional<Entry> entry(std::uint64_t index);
  // Visits the rows whose keys start with `prefix`, from `prefix + from`, until told to stop.
  void each(std::string_view prefix, const std::function<bool(const Row&)>& visit,
            std::string_view from = "");
};

// The first key after all those that start with `prefix`.
std::string prefix_end(std::string_view prefix);

struct Batch {
  struct Change {
    std::string_view key;
    std::optional<std::string_view> value;  // none to remove the row
    static void fields(auto& s, auto&& f) { f(s.key, s.value); }
  };
  std::vector<Change> rows;  // each key once
  std::vector<EntryView> entries;
  std::vector<std::uint64_t> erasures;  // entries that lose their labels and evidence
};

// The first `limit` rows of a range after `changes` to it, which are in order and go as far as
// `limit` present rows. `stored` gives as many of the range's first rows as it is asked for.
std::vector<Row> changed_range(const std::vector<Batch::Change>& changes, std::size_t limit,
                               const std::function<std::vector<Row>(std::size_t)>& stored);

// From its first read on, it excludes every other transaction, in any process. Destroying it
// uncommitted changes nothing. One that sits idle for seconds may be ended by a shared store.
class Transaction : public Reader {
 public:
  // Durable when it returns. When it throws, all of the batch or none of it was stored.
  virtual void commit(const Batch& batch) = 0;
};

// Safe in any thread, and in a forked child. Hold a ForkGuard while a reader or transaction lives.
class Store {
 public:
  virtual ~Store() = default;
  virtual std::unique_ptr<Reader> read() = 0;
  // A reader for a few rows and a moment, which a writer of this process may have to wait for.
  virtual std::unique_ptr<Reader> glance() { return read(); }
  virtual std::unique_ptr<Transaction> write() = 0;
  // Removes the last copies of erased evidence from the store's files.
  virtual void scrub() = 0;
};

enum class Opening { existing, create };

// `location` is the path of a SQLite file, or a postgresql:// URL.
std::unique_ptr<Store> open(const std::string& location, Opening opening);
// A location as a message may show it: without any password.
std::string describe(const std::string& location);
// Refuses a store of another format than kFormatVersion.
void check_format(std::string_view label, std::int64_t version);
// Private and not durable, and gone when destroyed. It has one reader or transaction at a time:
// threads take turns, unless it is for one thread, which may then keep its turn past a ForkGuard.
enum class Users { any_thread, one_thread };
std::unique_ptr<Store> open_scratch(Users users = Users::any_thread);

}  // namespace wg::store
