// Times the SQLite store alone, under a gate's pattern of reads and writes.
// Usage: store_scale FILE STEP...   The file is made if it is missing. The steps are:
//   fill=N    adds N writes, in large batches
//   time=N    makes N writes, each of two commits, by one caller
//   group=N   the same, with 32 writes sharing each pair of commits
//   bare=N    makes N pairs of plain SQLite commits, to compare with
//   search    searches by labels and members, with the file in memory and then out of it
//   stalls    times a writer beside a long reader, an erasure and removals
#include <fcntl.h>
#include <sqlite3.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>
#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/pack.hpp"
#include "store/compact.hpp"
#include "store/sample_records.hpp"
#include "store/store.hpp"

namespace wg::store {
namespace {

using Steady = std::chrono::steady_clock;

double milliseconds_for(const std::function<void()>& work) {
  const auto start = Steady::now();
  work();
  return std::chrono::duration<double, std::milli>(Steady::now() - start).count();
}

// Sixteen bytes that look random, as a keyed digest does.
std::string tag(std::uint64_t kind, std::uint64_t n) {
  std::string bytes;
  for (std::uint64_t word = n * 16 + kind; bytes.size() < 16;) {
    word = (word + 0x9E3779B97F4A7C15) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 29) * 0x94D049BB133111EB;
    bytes += big_endian(word ^ word >> 32);
  }
  return bytes;
}

class Workload {
 public:
  explicit Workload(const std::string& path)
      : store(open(path, file_exists(path) ? Opening::existing : Opening::create)),
        writes(std::stoull(store->read()->get("writes").value_or("0"))) {}

  // Each customer has two refunds, and each order one.
  static std::uint64_t customer(std::uint64_t n) { return n / 200000 * 100000 + n % 100000; }

  void write(std::uint64_t count, bool reads) {
    for (const bool completes : {false, true}) {
      const auto transaction = store->write();
      for (std::uint64_t i = 0; i < count; ++i) {
        if (reads) read(*transaction, writes + i, completes);
        completes ? complete(writes + i) : decide(writes + i);
      }
      if (completes) rows_["writes"] = std::to_string(writes + count);
      commit(*transaction, 2 * writes + (completes ? count : 0), count, completes);
    }
    writes += count;
  }

  std::unique_ptr<Store> store;
  std::uint64_t writes;

 private:
  static std::string request(std::uint64_t n) { return "r" + tag(0, n); }
  static std::string order(std::uint64_t n) { return "s" + tag(1, n); }
  static std::string month(std::uint64_t n) { return "s" + tag(2, customer(n)) + "monthly."; }
  static std::string day() { return "s" + tag(3, 0) + "daily..."; }

  static void read(Reader& rows, std::uint64_t n, bool completes) {
    for (const char* key : {"c", "h", "i", "key"}) rows.get(key);
    if (rows.get(request(n)).has_value() != completes) fail(Fault::internal, "a wrong row");
    rows.get(order(n));
    if (completes) return;
    for (const std::string& key : {order(n) + "forever.", month(n), day(), std::string("policy")}) {
      rows.get(key);
    }
    rows.range(month(n) + big_endian(0), prefix_end(month(n)), 1);
    rows.range(day() + big_endian(n / 2), prefix_end(day()), 1);
    rows.range(day() + big_endian(n - n / 25), prefix_end(day()), 1);
  }

  void put(const std::string& key, std::size_t size) { rows_[key] = std::string(size, 'v'); }
  void decide(std::uint64_t n) {
    put(request(n), 150);
    put(order(n), 2);
    put(order(n) + "forever.", 40);
    put(month(n), 40);
    put(month(n) + big_endian(n), 8);
    put(day(), 40);
    put(day() + big_endian(n), 12);
    put("h", 300);
    for (const char* list : {"o1", "o2", "o3"}) put(list + big_endian(n), 16);
    if (n % 128 == 0) put("t" + big_endian(n), 32);
    for (const char* key : {"c", "i", "key", "policy"}) {
      if (n == 0) put(key, 100);
    }
  }
  void complete(std::uint64_t n) {
    put(request(n), 45);
    put(order(n), 2);
    put(order(n) + tag(4, n), 25);
    put("h", 300);
    for (const char* list : {"o1", "o2", "o3"}) rows_[list + big_endian(n)].reset();
  }

  void commit(Transaction& transaction, std::uint64_t first, std::uint64_t count, bool completes) {
    constexpr std::size_t kSeal = 40;
    static const std::array<std::string, 2> kEvidence{
        random_bytes(compact(sample::kDecisionEvidence).size() + kSeal),
        random_bytes(compact(sample::kResultEvidence).size() + kSeal)};
    std::vector<Entry> entries;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t n = writes + i;
      std::string line(completes ? sample::kResult : sample::kDecision);
      line.replace(line.find("support-agent"), 13, fmt::format("agent-{:07}", n % 100));
      if (n % 100000 == 7) line.replace(line.find("propose_refund"), 7, "reverse");
      entries.push_back({first + i, line, tag(1, n) + tag(5, n % 500) + tag(2, customer(n))});
    }
    Batch batch;
    for (const auto& [key, value] : rows_) batch.rows.push_back({key, value});
    for (const Entry& entry : entries) {
      batch.entries.push_back(
          {entry.index, entry.line, entry.labels, kEvidence[completes ? 1 : 0]});
    }
    transaction.commit(batch);
    rows_.clear();
  }

  std::map<std::string, std::optional<std::string>> rows_;
};

void time_calls(std::string_view name, std::uint64_t calls, std::uint64_t each,
                const std::function<void()>& call) {
  std::vector<double> times(calls);
  const std::clock_t start = std::clock();
  for (double& time : times) time = milliseconds_for(call);
  const auto count = static_cast<double>(calls * each);
  const double cpu = static_cast<double>(std::clock() - start) / count;
  std::ranges::sort(times);
  fmt::print("{}: {:.1f} us a write, {:.1f} us of CPU; p50 {:.2f}, p99 {:.2f}, most {:.1f} ms\n",
             name, std::reduce(times.begin(), times.end()) * 1000 / count, cpu, times[calls / 2],
             times[calls * 99 / 100], times.back());
}

void time_bare(std::uint64_t count) {
  const TemporaryFolder folder;
  sqlite3* database = nullptr;
  sqlite3_open((folder / "bare.db").c_str(), &database);
  sqlite3_exec(database,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (line BLOB)",
               nullptr, nullptr, nullptr);
  sqlite3_stmt* insert = nullptr;
  sqlite3_prepare_v2(database, "INSERT INTO log VALUES (randomblob(500))", -1, &insert, nullptr);
  const auto two_commits = [&] {
    for (int i = 0; i < 2; ++i) {
      sqlite3_step(insert);
      sqlite3_reset(insert);
    }
  };
  for (int i = 0; i < 600; ++i) two_commits();  // syncs are slower while the WAL grows
  time_calls("bare", count, 1, two_commits);
  sqlite3_finalize(insert);
  sqlite3_close(database);
}

void time_searches(const std::string& path, std::uint64_t writes) {
  const std::map<std::string, Scan> scans{
      {"resource", {.label = tag(1, writes / 3)}},
      {"subject", {.label = tag(2, Workload::customer(writes / 2))}},
      {"user", {.newest_first = true, .label = tag(5, 77)}},
      {"agent", {.members = {{"agent", "agent-0000042"}}}},
      {"unknown key", {.members = {{"key", "none"}}}},
      {"rare and common", {.members = {{"type", "result"}, {"capability", "reverse_refund"}}}},
      {"two that never meet", {.members = {{"type", "result"}, {"state", "running"}}}},
      {"label and member", {.label = tag(5, 77), .members = {{"state", "done"}}}}};
  for (const auto& item : scans) {
    int found = 0;
    const auto search = [&] {
      const auto store = open(path, Opening::existing);
      found = 0;
      store->read()->scan(item.second, [&](const EntryView& /*entry*/) { return ++found < 100; });
    };
    posix_fadvise(open_file(path, O_RDONLY).get(), 0, 0, POSIX_FADV_DONTNEED);
    const double cold = milliseconds_for(search);
    const double warm = milliseconds_for(search);
    fmt::print("{}: {} found, {:.1f} ms cold, {:.1f} ms warm\n", item.first, found, cold, warm);
  }
}

void time_stalls(const std::string& path, Workload& workload) {
  const auto other = open(path, Opening::existing);
  const auto beside = [&](std::string_view name, const std::function<void()>& work) {
    auto job = std::async(std::launch::async, work);
    double most = 0;
    while (job.wait_for(Duration(100)) != std::future_status::ready) {
      most = std::max(most, milliseconds_for([&] { workload.write(1, true); }));
    }
    job.get();
    fmt::print("beside {}: the slowest write took {:.0f} ms\n", name, most);
  };
  const auto in_batches = [&](std::vector<std::uint64_t> Batch::*list, std::uint64_t step) {
    std::uint64_t index = 0;
    other->read()->scan({}, [&](const EntryView& entry) { return (index = entry.index), false; });
    for (int round = 0; round < 40; ++round) {
      Batch batch;
      for (int i = 0; i < 1000; ++i, index += step) (batch.*list).push_back(index);
      other->write()->commit(batch);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    other->scrub();
  };
  beside("a reader of 10 s, and after it", [&] {
    auto reader = other->read();
    reader->get("h");
    std::this_thread::sleep_for(std::chrono::seconds(10));
    fmt::print("the WAL is {} MB\n", std::filesystem::file_size(path + "-wal") >> 20);
    reader.reset();
    std::this_thread::sleep_for(std::chrono::seconds(3));
  });
  beside("a scrub", [&] { other->scrub(); });
  beside("erasures, 1,000 at a time", [&] { in_batches(&Batch::erasures, 23); });
  beside("removals, 1,000 at a time", [&] { in_batches(&Batch::removals, 1); });
}

void take_step(const std::string& path, Workload& workload, const std::string& step) {
  const std::string name = step.substr(0, step.find('='));
  const std::uint64_t count = name == step ? 0 : std::stoull(step.substr(name.size() + 1));
  if (name == "fill") {
    for (std::uint64_t done = 0; done < count; done += 500) workload.write(500, false);
    workload.store->scrub();
    fmt::print("{} writes, {} bytes each\n", workload.writes,
               std::filesystem::file_size(path) / workload.writes);
  } else if (name == "time" || name == "group") {
    const std::uint64_t each = name == "time" ? 1 : 32;
    for (int i = 0; i < 700; ++i) workload.write(1, true);  // until the WAL has its full size
    time_calls(name, count / each, each, [&] { workload.write(each, true); });
  } else if (name == "bare") {
    time_bare(count);
  } else if (name == "search") {
    time_searches(path, workload.writes);
  } else if (name == "stalls") {
    time_stalls(path, workload);
  } else {
    fail(Fault::invalid, "there is no step {}", name);
  }
}

}  // namespace
}  // namespace wg::store

int main(int count, char** words) try {
  if (count < 3) wg::fail(wg::Fault::invalid, "usage: store_scale FILE STEP...");
  wg::store::Workload workload(words[1]);
  for (int i = 2; i < count; ++i) wg::store::take_step(words[1], workload, words[i]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
