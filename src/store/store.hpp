#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/sum.hpp"
#include "base/time.hpp"

// A store knows nothing of requests or policies. It keeps an append-only log, and an ordered map
// of rows, and changes both in one durable step. Every failure throws Fault::store.
//
// A local store (SQLite) lets one transaction run at a time. A shared store (PostgreSQL) lets them
// run side by side and holds no lock between two calls: a commit is one call on the server, which
// checks that what the transaction read is still so, and otherwise stores nothing.
namespace wg::store {

constexpr int kFormatVersion = 2;

// The queue: values that wait for their place in the log. They read as rows whose keys are this
// prefix and a big-endian number, and are removed and copied as rows are. Numbers rise in an order
// in which the commits could have run one by one.
constexpr std::string_view kQueuePrefix = "~q";

// The members of a line that `Scan::members` can name, where they hold a string.
constexpr std::array<std::string_view, 8> kIndexedMembers{
    "agent", "capability", "claimed_key", "executor_key", "key", "outcome", "state", "type"};
constexpr std::size_t kLabelSize = 16;

// How far the time at which a shared store commits may be from its transaction's `now`.
constexpr Duration kTimeTolerance = std::chrono::seconds(2);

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
  Text labels;  // keyed digests of kLabelSize bytes, to find the entry by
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
  // The next two are answered from an index, without reading the other entries.
  std::string label;  // only entries that have this label
  // Only lines whose top-level members, of kIndexedMembers, have these texts.
  std::vector<std::pair<std::string, std::string>> members;
  std::uint64_t expected = 0;  // about how many entries the visitor will take, if that is known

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
  // The same for calls of `range(from, to, 1)`.
  virtual void prefetch_first(const std::vector<std::pair<std::string, std::string>>& /*ranges*/) {}
  // The same for scans of one entry. It takes a trip, and replaces what an earlier call fetched.
  virtual void prefetch_entries(const std::vector<std::uint64_t>& /*indexes*/) {}
  // The time at a store that many hosts share. A local store has no clock of its own.
  virtual std::optional<Time> now() { return std::nullopt; }
  // A shared store shows changed rows a moment before they are durable. This returns once all that
  // has been read is durable and replicated, and ends the reader. Entries always are.
  virtual void confirm() {}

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
  // A number row holds Sum::to_string, and is absent when it is 0. Many transactions can add to one
  // at once, since each needs only that it is within its bounds before the addition.
  struct Addition {
    std::string_view key;
    Sum amount;
    std::optional<Sum> at_least;
    std::optional<Sum> at_most;
  };

  std::vector<Change> rows;  // each key once
  std::vector<EntryView> entries;
  std::vector<std::uint64_t> erasures;  // entries that lose their labels and evidence
  std::vector<std::uint64_t> removals;  // entries that leave the store, and free their space
  // Only for a shared store.
  std::vector<Addition> additions;  // each key once, and none of `rows`
  std::vector<std::string_view> queued;

  [[nodiscard]] bool changes_nothing() const;
};

// The first `limit` rows of a range after `changes` to it, which are in order and go as far as
// `limit` present rows. `stored` gives as many of the range's first rows as it is asked for.
std::vector<Row> changed_range(const std::vector<Batch::Change>& changes, std::size_t limit,
                               const std::function<std::vector<Row>(std::size_t)>& stored);

// Destroying one uncommitted changes nothing.
//
// In a local store, it excludes every other transaction from its first read on.
//
// In a shared store, `get` and `now` answer from what this process last saw where they can, with no
// round trip, and `commit` checks each of those answers. `range` and `scan` see the store as it is
// at that moment and are not checked, so they can only say which rows to `get`.
class Transaction : public Reader {
 public:
  [[nodiscard]] virtual bool is_shared() const { return false; }
  // Lets `get` take these rows for absent, unless this process knows better.
  virtual void presume_absent(const std::vector<std::string>& /*keys*/) {}
  // The row as this process last saw it, if it did. It takes no round trip, and is not checked.
  virtual std::optional<std::string> peek(std::string_view key) { return get(key); }
  // Reads the store as it is at each moment, unchecked. Later transactions know what it saw.
  virtual Reader& latest() { return *this; }

  // False, with nothing stored, if a row that `get` gave is otherwise by now, a number row is out
  // of its bounds, or `now` is off by more than kTimeTolerance. The next transaction then knows
  // all of those as they are. True once the batch, and all that was read, is durable and
  // replicated, even for a batch that changes nothing. When it throws, all of the batch or none of
  // it was stored.
  virtual bool commit(const Batch& batch) = 0;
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

  [[nodiscard]] virtual bool is_shared() const { return false; }
  // True for at most one caller, of all hosts, in each `period`, and only if the queue holds
  // something. It spares hosts from doing one job at once, and nothing relies on it.
  virtual bool take_turn_at_queue(Duration /*period*/) { return false; }
  // The clock by which this process tells a shared store's time between two round trips.
  virtual void follow(const std::shared_ptr<const Clock>& /*clock*/) {}
  // From now on, writes to a server that has fsync off are not refused.
  virtual void trust_storage() {}
};

// `upgrade` is `existing`, after bringing a store of format 1 to the present layout, with every
// entry and row as it was. From then on a process of 0.1.0 fails at its next call. If it is cut
// short, it can be run again. SQLite does this for `existing` too; PostgreSQL needs the tables'
// owner, and says so.
enum class Opening { existing, create, upgrade };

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
