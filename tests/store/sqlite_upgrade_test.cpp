#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "base/pack.hpp"
#include "store/sqlite_file.hpp"

namespace wg::store {
namespace {

// A file as 0.1.0 lays it out, with erased evidence and a journal.
struct OldFile : Dice {
  OldFile() {
    std::string sql = R"(
        PRAGMA journal_mode = WAL; BEGIN;
        CREATE TABLE records (idx INTEGER PRIMARY KEY, line TEXT NOT NULL);
        CREATE TABLE evidence (idx INTEGER PRIMARY KEY, erased INTEGER NOT NULL,
                               labels BLOB NOT NULL, body BLOB NOT NULL);
        CREATE TABLE state (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
        CREATE TABLE journal (number INTEGER PRIMARY KEY, token INTEGER NOT NULL,
                              changes BLOB NOT NULL);
        PRAGMA application_id = 1467115892; PRAGMA user_version = 1;)";
    for (std::uint64_t index = 0; index < 2200; ++index) {
      Entry entry{index, fmt::format(R"({{"index":{},"type":"t{}"}})", index, index % 1000)};
      sql += fmt::format("INSERT INTO records VALUES ({}, '{}');", index, entry.line);
      if (index % 5 == 1) {
        sql +=
            fmt::format("INSERT INTO evidence VALUES ({}, 1, zeroblob(16), zeroblob(99));", index);
      } else if (index % 5 != 0) {
        entry.labels = bytes(kLabelSize);
        entry.evidence = bytes(index % 500 == 2 ? 1'200'000 : 40);
        sql += fmt::format("INSERT INTO evidence VALUES ({}, 0, x'{}', x'{}');", index,
                           to_hex(entry.labels), to_hex(entry.evidence));
      }
      entries.push_back(entry);
    }
    for (int i = 0; i < 300; ++i) {
      const auto [row, is_new] = rows.emplace(bytes(below(4)), bytes(below(60)));
      if (!is_new) continue;
      sql += fmt::format("INSERT INTO state VALUES (x'{}', x'{}');", to_hex(row->first),
                         to_hex(row->second));
    }
    for (int number = 1; number <= 20; ++number) {
      const std::string removed =
          std::next(rows.begin(), static_cast<int>(below(rows.size())))->first;
      const std::string value = bytes(9);
      rows.erase(removed);
      rows["newest"] = value;
      const std::vector<Batch::Change> changes{{removed, std::nullopt}, {"newest", value}};
      sql += fmt::format("INSERT INTO journal VALUES ({0}, {0}, x'{1}');", number,
                         to_hex(pack(changes)));
    }
    REQUIRE(PlainSqlite(path)(sql + "COMMIT") == "wal");
  }

  void require_whole(Store& store) const {
    const auto reader = store.read();
    std::size_t count = 0;
    reader->scan({.with_evidence = true}, [&](const EntryView& entry) {
      const Entry& wanted = entries.at(count);
      const bool same = entry.index == wanted.index && entry.line == wanted.line &&
                        entry.labels == wanted.labels && entry.evidence == wanted.evidence;
      return same && ++count > 0;
    });
    REQUIRE(count == entries.size());
    std::map<std::string, std::string> found;
    for (const Row& row : reader->range("", "\xff\xff\xff\xff", SIZE_MAX))
      found[row.key] = row.value;
    REQUIRE(found == rows);
    CHECK(scanned(*reader, {.members = {{"type", "t7"}}}).size() == 3);
    CHECK(scanned(*reader, {.label = entries[7].labels}).size() == 1);
  }

  TemporaryFolder folder;
  std::string path = folder / "gate.db";
  std::vector<Entry> entries;
  std::map<std::string, std::string> rows;
};

TEST_CASE_FIXTURE(OldFile, "a file of format 1 opens whole, and stops a process of 0.1.0") {
  PlainSqlite old(path);
  CHECK(old("SELECT count(*) FROM journal") == "20");
  const auto store = open(path, Opening::existing);
  require_whole(*store);
  for (const std::string table : {"records", "state", "journal"}) {
    CHECK(old("SELECT * FROM " + table) == "no such table: " + table);
  }
  CHECK(old("PRAGMA user_version") == "2");
  CHECK(PlainSqlite(path)("PRAGMA auto_vacuum") == "2");

  store->write()->commit({.erasures = {3, 2199}});
  store->scrub();
  for (const int index : {3, 2199})
    CHECK(files_holding(folder.path(), entries[index].evidence) == "");
}

TEST_CASE_FIXTURE(OldFile, "an upgrade that is killed at any moment can be run again" *
                               doctest::test_suite("fork")) {
  const std::string original = testing::slurp(path);
  const auto start = std::chrono::steady_clock::now();
  open(path, Opening::upgrade);
  const auto whole = std::chrono::steady_clock::now() - start;
  int killed = 0;
  for (int part = 0; part < 8; ++part) {
    replace_file(path, original);
    const pid_t child = fork();
    if (child == 0) _exit(testing::error_of([&] { open(path, Opening::upgrade); }) != "no error");
    std::this_thread::sleep_for(whole * part / 8);
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    killed += int{WIFSIGNALED(status)};
    require_whole(*open(path, Opening::existing));
  }
  CHECK(killed > 0);
}

TEST_CASE_FIXTURE(OldFile,
                  "a file of format 1 with a broken journal is refused, and left as it is") {
  REQUIRE(PlainSqlite(path)("DELETE FROM journal WHERE number = 7") == "");
  const std::string before = testing::slurp(path);
  CHECK_CONTAINS(testing::error_of([&] { open(path, Opening::existing); }), "lost a commit");
  CHECK((testing::slurp(path) == before));
}

}  // namespace
}  // namespace wg::store
