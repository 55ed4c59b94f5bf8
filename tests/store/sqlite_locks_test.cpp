#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "store/sqlite_connection.hpp"
#include "store/sqlite_file.hpp"

namespace wg::store {
namespace {

namespace fs = std::filesystem;

struct LockedFile : SqliteFile {
  LockedFile() { put_row(*store, "k", "first"); }

  // Opens and closes each file, which drops any POSIX lock that this process has on it.
  void copy_folder() const { fs::copy(folder.path(), TemporaryFolder() / "copy"); }

  // Whether `sql` gives `answer` in another process. A fork under a guard closes no connection.
  [[nodiscard]] bool elsewhere(const std::string& sql, std::string_view answer) const {
    const ForkGuard guard;
    const pid_t child = fork();
    if (child == 0) _exit(PlainSqlite(path)(sql) == answer ? 0 : 1);
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0;
  }
};

TEST_CASE_FIXTURE(LockedFile, "copying the folder in this process drops none of the store's locks" *
                                  doctest::test_suite("fork")) {
  const auto reader = store->read();
  CHECK(scanned(*reader, {}).empty());
  append({{0, "line"}});
  {
    const auto transaction = store->write();
    copy_folder();
    CHECK(elsewhere("BEGIN IMMEDIATE", "database is locked"));
  }
  CHECK(elsewhere("PRAGMA wal_checkpoint(TRUNCATE)", "1"));
  CHECK(scanned(*reader, {}).empty());
}

TEST_CASE_FIXTURE(LockedFile, "another SQLite that closes leaves the WAL, here or elsewhere" *
                                  doctest::test_suite("fork")) {
  copy_folder();
  CHECK(elsewhere("SELECT count(*) FROM entries", "0"));
  CHECK(sql("SELECT count(*) FROM entries") == "0");
  CHECK(fs::file_size(path + "-wal") > 0);
  append({{0, "line"}});
  CHECK(elsewhere("SELECT count(*) FROM entries", "1"));
  store.reset();
  CHECK_FALSE(fs::exists(path + "-wal"));
  CHECK_FALSE(fs::exists(path + "-shm"));
}

TEST_CASE_FIXTURE(LockedFile, "the store respects another SQLite's locks") {
  PlainSqlite other(path);
  REQUIRE(other("BEGIN IMMEDIATE; INSERT INTO entries VALUES (0, 0, 0, 0, x'', 'theirs')") == "");
  std::vector<std::string> seen;
  std::thread writer([&] { seen = scanned(*store->write(), {}); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(other("COMMIT") == "");
  writer.join();
  CHECK(seen == std::vector<std::string>{"0:theirs::"});
  store.reset();
  CHECK(fs::exists(path + "-wal"));
}

TEST_CASE_FIXTURE(LockedFile, "a host's own connection keeps its locks, at no lasting cost") {
  const auto descriptors = [] { return names_in("/proc/self/fd").size(); };
  const std::size_t at_first = descriptors();
  {
    PlainSqlite host(path);
    REQUIRE(host("BEGIN IMMEDIATE") == "");
    open(path, Opening::existing)->read()->get("k");
    const std::size_t after_one = descriptors();
    for (int i = 0; i < 5; ++i) open(path, Opening::existing)->read()->get("k");
    CHECK(descriptors() == after_one);
    CHECK(testing::contains(testing::slurp("/proc/locks"),
                            fmt::format(":{} 120 120", inode_of((path + "-shm").c_str()))));
  }
  open(path, Opening::existing);
  CHECK(descriptors() == at_first);
}

TEST_CASE_FIXTURE(LockedFile, "a store takes no write once one of its files was replaced" *
                                  doctest::test_suite("fork")) {
  std::string file;
  SUBCASE("the database") { file = path; }
  SUBCASE("the WAL") { file = path + "-wal"; }
  SUBCASE("the WAL index") { file = path + "-shm"; }
  const auto has_only_read = open(path, Opening::existing);
  replace_file(file, testing::slurp(file));
  for (int forks = 0; forks < 2; ++forks) {
    for (Store* one : {store.get(), has_only_read.get()}) {
      CHECK_CONTAINS(testing::error_of([&] { put_row(*one, "k", "second"); }),
                     "removed or replaced");
    }
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);
  }
}

TEST_CASE_FIXTURE(LockedFile, "a store that lost its WAL leaves the new one alone when it closes") {
  store->scrub();
  put_row(*store, "k", "lost");
  for (const char* suffix : {"-wal", "-shm"}) fs::remove(path + suffix);
  put_row(*open(path, Opening::existing), "k", "second");
  store.reset();
  CHECK(open(path, Opening::existing)->read()->get("k") == "second");
}

TEST_CASE_FIXTURE(LockedFile, "no writer starts the WAL over while a checkpoint has its lock") {
  SqliteConnection connection(path);
  connection.number("SELECT count(*) FROM entries");
  append({{0, "line", "", bytes(100000)}});
  connection.checkpoint();
  const std::int64_t written = connection.wal_size().written;
  {
    WalIndex checkpointer(path.c_str());
    void volatile* memory = nullptr;
    REQUIRE(checkpointer.map(0, 32768, false, &memory) == SQLITE_OK);
    REQUIRE(checkpointer.lock(1, 1, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE) == SQLITE_OK);
    put_row(*store, "k", "second");
    CHECK(connection.wal_size().written > written);
  }
  connection.checkpoint();
  put_row(*store, "k", "third");
  CHECK(connection.wal_size().written < written);
}

TEST_CASE_FIXTURE(LockedFile, "the long WAL that a reader leaves is copied, and then cut") {
  auto reader = store->read();
  reader->get("k");
  const std::string evidence = bytes(1 << 20);
  for (std::uint64_t index = 0; index < 100; ++index) append({{index, "line", "", evidence}});
  reader.reset();
  CHECK(fs::file_size(path + "-wal") > 100 << 20);
  SUBCASE("by a scrub") {
    store->scrub();
    CHECK(fs::file_size(path + "-wal") == 0);
  }
  SUBCASE("as writes go on") {
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (fs::file_size(path + "-wal") > 100 << 20 && std::chrono::steady_clock::now() < give_up) {
      put_row(*store, "k", "again");
    }
    CHECK(fs::file_size(path + "-wal") < 100 << 20);
  }
  CHECK(store->read()->entry(99)->evidence == evidence);
}

}  // namespace
}  // namespace wg::store
