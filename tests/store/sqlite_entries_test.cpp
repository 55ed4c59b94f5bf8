#include <map>
#include <set>

#include "store/sqlite_file.hpp"
#include "store/sqlite_hash.hpp"

namespace wg::store {
namespace {

// Indexes rise in leaps, so that few entries fill many spans of the index.
struct SparseLog : SqliteFile {
  struct Known {
    Entry entry;
    std::map<std::string, std::string> members;
  };

  static std::string shared_label(std::uint64_t n) { return fmt::format("label {:10}", n); }
  std::pair<std::string, std::string> any_member() {
    return {std::string(kIndexedMembers[below(3)]),
            fmt::format("v{}", below(below(2) == 0 ? 2 : 40))};
  }

  Entry make(std::uint64_t index, std::size_t evidence_size) {
    Known known{{index, R"({"public":{"agent":"v0"})", bytes(kLabelSize) + shared_label(below(20)),
                 bytes(evidence_size)}};
    known.members = {any_member(), any_member(), any_member()};
    for (const auto& [name, text] : known.members) {
      known.entry.line += fmt::format(R"(,"{}":"{}")", name, text);
    }
    known.entry.line += "}";
    return (log[index] = known).entry;
  }

  void grow(int count, std::size_t most_evidence) {
    std::vector<Entry> entries;
    entries.reserve(count);
    for (int i = 0; i < count; ++i) {
      entries.push_back(make(next += 1 + below(60), 16 + below(most_evidence)));
    }
    append(entries);
  }

  std::uint64_t any_index() {
    return std::next(log.begin(), static_cast<int>(below(log.size())))->first;
  }

  void drop(const std::set<std::uint64_t>& indexes, bool remove) {
    Batch batch;
    (remove ? batch.removals : batch.erasures).assign(indexes.begin(), indexes.end());
    store->write()->commit(batch);
    for (const std::uint64_t index : indexes) {
      Entry& entry = log.at(index).entry;
      if (!entry.labels.empty()) gone.push_back(entry);
      entry.labels = entry.evidence = "";
      if (remove) log.erase(index);
    }
  }

  std::set<std::uint64_t> some(std::size_t count, bool in_a_row) {
    std::set<std::uint64_t> indexes;
    for (auto at = log.find(any_index()); at != log.end() && indexes.size() < count; ++at) {
      indexes.insert(in_a_row ? at->first : any_index());
    }
    return indexes;
  }

  void question() {
    Scan scan{.newest_first = below(2) == 0, .with_evidence = below(2) == 0};
    if (below(2) == 0) scan.first = below(next);
    if (below(2) == 0) scan.end = scan.first + below(next);
    if (below(2) == 0) scan.label = log[any_index()].entry.labels.substr(0, kLabelSize);
    if (below(3) == 0) scan.label = shared_label(below(20));
    for (auto count = below(3); count > 0; --count) scan.members.push_back(any_member());
    std::vector<std::string> wanted;
    for (const auto& [index, known] : log) {
      const Entry& entry = known.entry;
      bool matches =
          index >= scan.first && index < scan.end && testing::contains(entry.labels, scan.label);
      for (const auto& [name, text] : scan.members) {
        matches = matches && known.members.contains(name) && known.members.at(name) == text;
      }
      if (!matches) continue;
      wanted.push_back(fmt::format("{}:{}:{}:{}", index, entry.line,
                                   scan.with_evidence ? entry.labels : "",
                                   scan.with_evidence ? entry.evidence : ""));
    }
    if (scan.newest_first) std::ranges::reverse(wanted);
    const std::size_t most = below(2) == 0 ? 3 : SIZE_MAX;
    wanted.resize(std::min(wanted.size(), most));
    REQUIRE(scanned(*store->read(), scan, most) == wanted);
  }

  // As the index stores it: the hash, and the place in a short or a long span.
  static std::string posting(const Entry& entry, std::uint64_t span) {
    const std::uint64_t both =
        htole64((stored_hash(entry.labels.substr(0, kLabelSize)) & 0xFFFFFFFF) |
                (entry.index % span) << 32);
    return {reinterpret_cast<const char*>(&both), 6};
  }

  // How many of those that were erased or removed have left a piece in the files.
  [[nodiscard]] int traces() const {
    const std::string files = testing::slurp(path) + testing::slurp(path + "-wal");
    const auto holds = [&](std::string_view part) {
      return memmem(files.data(), files.size(), part.data(), part.size()) != nullptr;
    };
    return static_cast<int>(std::ranges::count_if(gone, [&](const Entry& entry) {
      return holds(entry.labels.substr(0, kLabelSize)) || holds(entry.evidence.substr(0, 16)) ||
             holds(entry.evidence.substr(entry.evidence.size() - 16)) ||
             holds(posting(entry, 2048)) || holds(posting(entry, 32768));
    }));
  }

  std::map<std::uint64_t, Known> log;
  std::vector<Entry> gone;
  std::uint64_t next = 0;
};

TEST_CASE_FIXTURE(SparseLog, "the index finds what a full scan would, after any changes") {
  for (int step = 0; step < 30; ++step) {
    grow(step == 9 ? 1500 : 1 + static_cast<int>(below(120)), 8);
    drop(some(5, false), false);
    drop(some(below(40), below(2) == 0), true);
    if (const std::uint64_t gap = below(next); !log.contains(gap)) append({make(gap, 16)});
    if (step == 20) next += std::uint64_t{1} << 40;
    if (step == 20) grow(1, 8);
    for (int i = 0; i < 8; ++i) question();
  }
  CHECK(sql("SELECT count(*) > 0 FROM postings") == "1");
  CHECK(sql("SELECT count(*) > 0 FROM recent_postings") == "1");
}

TEST_CASE_FIXTURE(SparseLog, "a search reads only what the index names, and the newest entries") {
  grow(1500, 8);
  const std::string label = shared_label(99);
  CHECK(sql(fmt::format(R"(UPDATE entries SET labels = '{}', line = '{{"type":"x"}}')", label)) ==
        "");
  const std::string newest =
      sql("SELECT count(*) FROM entries WHERE idx >= " + std::to_string((next + 1) / 2048 * 2048));
  CHECK(std::to_string(scanned(*store->read(), {.label = label}).size()) == newest);
  CHECK(std::to_string(scanned(*store->read(), {.members = {{"type", "x"}}}).size()) == newest);
}

TEST_CASE_FIXTURE(SqliteFile, "removals leave no copy of other labels for an erasure to miss") {
  std::vector<Entry> entries;
  Batch erasing;
  for (std::uint64_t index = 0; index < 4000; ++index) {
    entries.push_back({index, std::string(below(500), ' '), "a secret label.."});
    erasing.erasures.push_back(index);
  }
  append(entries);
  for (int step = 0; step < 60; ++step) {
    Batch batch;
    for (int i = 0; i < 70; ++i) batch.removals.push_back(below(entries.size()));
    store->write()->commit(batch);
  }
  store->write()->commit(erasing);
  store->scrub();
  CHECK(files_holding(folder.path(), "a secret label..") == "");
}

TEST_CASE_FIXTURE(SparseLog, "nothing is left of evidence, labels and postings that were erased") {
  for (int step = 0; step < 15; ++step) grow(100, step % 5 == 0 ? 9000 : 700);
  for (int step = 0; step < 25; ++step) drop(some(25, step % 2 == 0), true);
  grow(100, 700);
  for (const auto& [index, known] : log) {
    REQUIRE(store->read()->entry(index)->evidence == known.entry.evidence);
  }
  drop(some(log.size(), false), false);
  CHECK(traces() > 0);
  store->scrub();
  CHECK(traces() == 0);
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

TEST_CASE_FIXTURE(SparseLog, "removals make the file shorter, and take their index with them") {
  grow(2500, 2000);
  store->scrub();
  const auto before = std::filesystem::file_size(path);
  while (log.size() > 250) {
    std::set<std::uint64_t> oldest;
    for (auto at = log.begin(); oldest.size() < 250; ++at) oldest.insert(at->first);
    drop(oldest, true);
  }
  store->scrub();
  CHECK(std::filesystem::file_size(path) < before / 6);
  CHECK(sql("SELECT count(*) FROM postings WHERE id < 256") == "0");
  for (int i = 0; i < 10; ++i) question();
}

TEST_CASE_FIXTURE(SqliteFile, "evidence of any size wastes little space, and may be all zeros") {
  std::vector<Entry> entries;
  for (std::uint64_t index = 0; index < 500; ++index) {
    entries.push_back({index, "{}", "", index % 5 == 0 ? bytes(2100) : std::string(2100, '\0')});
  }
  append(entries);
  store->scrub();
  CHECK(std::filesystem::file_size(path) < 500 * 2100 * 11 / 10);
  store->write()->commit({.erasures = {0, 5, 7, 495, 499}});
  append({entries.emplace_back(Entry{500, "{}", "", "last"})});
  for (const int index : {1, 4, 6, 8, 10, 498, 500}) {
    CHECK((store->read()->entry(index)->evidence == entries[index].evidence));
  }
}

TEST_CASE_FIXTURE(SqliteFile, "a line that was edited by SQL reads as it now is") {
  append({{0, R"({"public":{"amount":120}})"}, {1, "{}"}, {2, "{}"}});
  CHECK(sql(R"(UPDATE entries SET line = replace(line, '120', '12') WHERE idx = 0;
               UPDATE entries SET line = '{"plain":1}' WHERE idx = 1;
               UPDATE entries SET line = x'0207' WHERE idx = 2)") == "");
  CHECK(scanned(*store->read(), {}) == std::vector<std::string>{R"(0:{"public":{"amount":12}}::)",
                                                                R"(1:{"plain":1}::)",
                                                                "2:\x02\x07::"});
}

}  // namespace
}  // namespace wg::store
