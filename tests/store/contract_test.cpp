// What the gate relies on, held for every kind of store.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/pack.hpp"
#include "store/model.hpp"

namespace wg::store {
namespace {

using Lines = std::vector<std::string>;
using testing::error_of;

void fill_log(Store& store, std::uint64_t count, std::size_t evidence_size) {
  const std::string evidence(evidence_size, 'e');
  Batch batch;
  for (std::uint64_t i = 0; i < count; ++i) {
    const bool rare = i % 10000 == 0;
    batch.entries.push_back({i, rare ? "rare" : "usual", rare ? "R" : "U", evidence});
  }
  store.write()->commit(batch);
}

int status_of_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(error_of(work) == "no error" ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("a store answers as its model does, after any batches") {
  const EitherStore store;
  Model model;
  CHECK(rc::check([&] {
    std::map<std::string, std::string> puts{{Model::random_text(), Model::random_text()},
                                            {Model::random_text(), Model::random_text()}};
    const Entry entry = model.random_entry(0);
    Batch batch{.entries = {{entry.index, entry.line, entry.labels, entry.evidence}}};
    for (const auto& [key, value] : puts) batch.rows.push_back({key, value});
    if (*rc::gen::arbitrary<bool>()) batch.rows.back().value.reset();
    if (*rc::gen::arbitrary<bool>()) {
      batch.erasures = {*rc::gen::inRange<std::uint64_t>(0, entry.index + 2)};
    }
    if (entry.index > 0 && *rc::gen::element(true, false, false)) {
      batch.removals = {*rc::gen::inRange<std::uint64_t>(0, entry.index)};
    }
    {
      const auto transaction = store->write();
      model.question(*transaction);
      transaction->commit(batch);
      model.apply(batch);
    }
    const auto reader = store->read();
    for (int i = 0; i < 5; ++i) model.question(*reader);
  }));
  CHECK(scanned(*store.open_again()->read(), {.with_evidence = true}) ==
        model.answer({.with_evidence = true}, SIZE_MAX));
}

TEST_CASE("an index is never written twice, and a batch that tries stores nothing") {
  const EitherStore store;
  store->write()->commit({.entries = {{0, "first"}}});
  const Batch batch{.rows = {{"k", "v"}}, .entries = {{1, "second"}, {0, "again"}}};
  CHECK_CONTAINS(error_of([&] { store->write()->commit(batch); }), "failed");
  CHECK(scanned(*store->read(), {}) == Lines{"0:first::"});
  CHECK_FALSE(store->write()->get("k"));
}

TEST_CASE("a reader keeps its snapshot, and neither waits for a writer nor holds one up") {
  const EitherStore store;
  count_up(*store.store);
  const auto reader = store->read();
  CHECK(reader->get("n") == "1");
  count_up(*store.store);
  const auto transaction = store->write();
  CHECK(transaction->get("n") == "2");
  CHECK(store->read()->get("n") == "2");
  CHECK(reader->range("", "z", 9) == std::vector<Row>{{"n", "1"}});
  CHECK(scanned(*reader, {}).size() == 1);
}

TEST_CASE("of two transactions that overlap, the later commits only on what the earlier wrote") {
  const EitherStore store;
  const auto other = store.open_again();
  auto first = store->write();
  CHECK_FALSE(first->get("n"));
  std::optional<std::string> seen;
  std::thread second([&] {
    for (bool stored = false; !stored;) {
      const auto transaction = other->write();
      seen = transaction->get("n");
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      stored = transaction->commit({.rows = {{"m", "1"}}});
    }
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const bool first_stored = !first->get("m") && first->commit({.rows = {{"n", "1"}}});
  first.reset();
  second.join();
  CHECK(seen == (first_stored ? std::optional<std::string>("1") : std::nullopt));
}

TEST_CASE("transactions run as if one by one, across threads and openings") {
  const EitherStore store;
  const auto other = store.open_again();
  std::vector<std::thread> threads;
  threads.reserve(32);
  for (int i = 0; i < 32; ++i) {
    threads.emplace_back([&, i] {
      Store& mine = i % 2 == 0 ? *store.store : *other;
      for (int round = 0; round < 5; ++round) {
        count_up(mine);
        const auto reader = mine.read();
        const std::string count = *reader->get("n");
        CHECK(std::to_string(scanned(*reader, {}).size()) == count);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(store->read()->get("n") == "160");
}

TEST_CASE("a store works on both sides of a fork, and outlives a writer that is killed") {
  const EitherStore store;
  count_up(*store.store);
  CHECK(status_of_child([&] { count_up(*store.store); }) == 0);
  count_up(*store.store);
  CHECK(WIFSIGNALED(status_of_child([&] {
    const auto transaction = store->write();
    transaction->get("n");
    raise(SIGKILL);
  })));
  count_up(*store.store);
  CHECK(store->read()->get("n") == "4");
}

TEST_CASE("a long scan is whole in both directions, and its visitor may use the reader") {
  const EitherStore store;
  fill_log(*store.store, 45000, 1);
  put_row(*store.store, "k", "v");
  const auto reader = store->read();
  for (const bool newest_first : {false, true}) {
    std::uint64_t count = 0;
    reader->scan({.newest_first = newest_first}, [&](const EntryView& entry) {
      if (entry.line == "rare") {
        CHECK(reader->get("k") == "v");
        CHECK(scanned(*reader, {.first = entry.index}, 40).size() == 40);
        CHECK(entry.line == "rare");
      }
      return entry.index == (newest_first ? 44999 - count : count) && ++count > 0;
    });
    CHECK(count == 45000);
    Lines rare{"0:rare::", "10000:rare::", "20000:rare::", "30000:rare::", "40000:rare::"};
    if (newest_first) std::reverse(rare.begin(), rare.end());
    CHECK(scanned(*reader, {.newest_first = newest_first, .containing = {"rare"}}) == rare);
    CHECK(scanned(*reader, {.newest_first = newest_first, .label = "R"}) == rare);
    CHECK(scanned(*reader, {.newest_first = newest_first, .label = "U"}).size() == 44995);
  }
}

TEST_CASE("a search by labels and members is whole, however its terms are spread") {
  const EitherStore store;
  // Far apart, so that an index has many parts. One term comes in runs, and one is rare.
  std::vector<Entry> entries;
  Batch batch;
  for (std::uint64_t i = 0; i < 6000; ++i) {
    entries.push_back({i * 97,
                       fmt::format(R"({{"agent":"{}","state":"{}","type":"{}"}})", i % 3,
                                   i / 900 % 2, i % 1499 == 0 ? "rare" : "usual"),
                       std::string(kLabelSize, static_cast<char>('a' + i % 2)), "e"});
  }
  for (const Entry& entry : entries) {
    batch.entries.push_back({entry.index, entry.line, entry.labels, entry.evidence});
  }
  store->write()->commit(batch);
  const Model model{.entries = entries};
  const auto reader = store->read();
  for (const Members& members : std::vector<Members>{{{"agent", "1"}},
                                                     {{"state", "1"}, {"agent", "2"}},
                                                     {{"agent", "0"}, {"type", "rare"}},
                                                     {{"state", "0"}, {"state", "1"}}}) {
    for (int way = 0; way < 8; ++way) {
      Scan scan{.newest_first = (way & 1) != 0, .members = members};
      if ((way & 2) != 0) scan.label = std::string(kLabelSize, 'b');
      if ((way & 4) != 0) std::tie(scan.first, scan.end) = std::pair(1001 * 97, 5003 * 97);
      CHECK((scanned(*reader, scan) == model.answer(scan, SIZE_MAX)));
    }
  }
}

TEST_CASE("evidence of megabytes comes back whole") {
  const EitherStore store;
  constexpr std::size_t kSize = 3 << 20;
  fill_log(*store.store, 5, kSize);
  std::size_t bytes = 0;
  store->read()->scan({.with_evidence = true}, [&](const EntryView& entry) {
    bytes += entry.evidence.size();
    return true;
  });
  CHECK(bytes == 5 * kSize);
}

TEST_CASE("prefetching entries changes no answer, even if they are absent or pass a page") {
  const EitherStore store;
  fill_log(*store.store, 6, 1 << 20);
  const auto reader = store.store->read();
  reader->prefetch_entries({5, 9, 0, 1, 2, 2, 3, 4});
  for (std::uint64_t index = 0; index < 6; ++index) {
    const Entry entry = reader->entry(index).value();
    CHECK(entry.index == index);
    CHECK(entry.line == (index == 0 ? "rare" : "usual"));
    CHECK(entry.labels == (index == 0 ? "R" : "U"));
    CHECK(entry.evidence.size() == 1 << 20);
  }
  CHECK_FALSE(reader->entry(9).has_value());
}

TEST_CASE("`each` visits one prefix, past its pages") {
  const EitherStore store;
  Lines keys{"o", "q"};
  for (std::uint64_t i = 0; i < 600; ++i) keys.push_back("p" + big_endian(i));
  Batch batch;
  for (const std::string& key : keys) batch.rows.push_back({key, ""});
  store->write()->commit(batch);
  std::uint64_t next = 7;
  store->read()->each(
      "p", [&](const Row& row) { return row.key == "p" + big_endian(next++); }, big_endian(7));
  CHECK(next == 600);
}

TEST_CASE("a store that is missing, or is there already, is refused") {
  const EitherStore store;
  count_up(*store.store);
  CHECK(error_of([&] { open(store.location, Opening::create); }) != "no error");
  CHECK(error_of([&] { open(store.location + "0000", Opening::existing); }) != "no error");
  CHECK(store.open_again()->read()->get("n") == "1");
}

TEST_CASE("after a scrub, erased evidence is in none of the files that hold tables") {
  const EitherStore store;
  const std::string secret = to_hex(random_bytes(16));
  const std::string large = random_bytes(9000) + secret + secret + random_bytes(9000);
  store->write()->commit(
      {.entries = {{0, "a", secret, secret}, {1, "b", "l", large}, {2, "c", "l", "kept"}}});
  const auto files = [&] {
    if (!store.location.starts_with("postgresql"))
      return files_holding(store.folder.path(), secret);
    testing::Postgres& server = testing::Postgres::shared();
    server.sql("ANALYZE writgate_evidence; CHECKPOINT",
               store.location.substr(store.location.rfind("store_")));
    return files_holding(server.folder() + "/data/base/" +
                             server.sql("SELECT oid FROM pg_database WHERE datname = 'postgres'"),
                         secret);
  };
  CHECK_FALSE(files().empty());

  // A snapshot from before the erasure can still see the evidence, so the scrub must outwait it.
  auto reader = store->read();
  reader->get("k");
  store->write()->commit({.erasures = {0, 1}});
  std::thread finisher([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    reader.reset();
  });
  store->scrub();
  finisher.join();
  CHECK(files() == "");
  CHECK(scanned(*store->read(), {.with_evidence = true}) == Lines{"0:a::", "1:b::", "2:c:l:kept"});
}

}  // namespace wg::store
