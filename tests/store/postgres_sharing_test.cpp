// Transactions that run side by side: what a commit checks, number rows and the queue.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/pack.hpp"
#include "store/committer.hpp"
#include "store/copy.hpp"
#include "store/stores.hpp"

namespace wg::store {
namespace {

using testing::error_of;
using testing::Postgres;

// Two hosts of one store.
struct Hosts {
  std::string url = Postgres::shared().new_store();
  std::unique_ptr<Store> one = open(url, Opening::create);
  std::unique_ptr<Store> other = open(url, Opening::existing);
};

Sum sum(std::string_view text) { return Sum::parse(text).value(); }

std::vector<Row> queue_of(Reader& reader) {
  return reader.range(kQueuePrefix, prefix_end(kQueuePrefix), SIZE_MAX);
}

Batch removal_of(const std::vector<Row>& rows) {
  Batch batch;
  for (const Row& row : rows) batch.rows.push_back({row.key, std::nullopt});
  return batch;
}

}  // namespace

TEST_CASE("a commit stores nothing if a row that was read has changed, come or gone") {
  const Hosts hosts;
  const std::string large(5000, 'v');
  const std::vector<std::optional<std::string>> values{"", "a", {}, large + "1", large + "2", {}};
  std::optional<std::string> before;
  for (const std::optional<std::string>& value : values) {
    for (const Batch& batch :
         {Batch{}, Batch{.rows = {{"out", "1"}}, .additions = {{"sum", Sum(1)}}, .queued = {"q"}},
          Batch{.entries = {{0, "line"}}}}) {
      hosts.one->write()->commit({.rows = {{"k", before}}});
      hosts.other->write()->commit({.rows = {{"k", value}}});
      const auto stale = hosts.one->write();
      CHECK(stale->get("k") == before);
      CHECK_FALSE(stale->commit(batch));
      const auto next = hosts.one->write();
      CHECK(next->get("k") == value);
      CHECK(next->commit({}));
    }
    before = value;
  }
  CHECK(is_empty(*hosts.one->read()));
}

TEST_CASE("a row that was presumed absent is checked, and what `latest` saw is remembered") {
  const Hosts hosts;
  hosts.other->write()->commit({.rows = {{"a", "1"}, {"b", "1"}}});
  const auto transaction = hosts.one->write();
  transaction->presume_absent({"a"});
  CHECK_FALSE(transaction->get("a"));
  CHECK(transaction->latest().get("b") == "1");
  put_row(*hosts.other, "b", "2");
  CHECK(transaction->latest().get("b") == "2");
  CHECK_FALSE(transaction->commit({}));
  CHECK(hosts.one->write()->peek("a") == "1");
  CHECK(hosts.one->write()->peek("b") == "2");
}

TEST_CASE("number rows add exactly, keep to their bounds, and are absent at 0") {
  const Hosts hosts;
  const auto add = [&](Store& store, const Batch::Addition& addition) {
    return store.write()->commit({.additions = {addition}});
  };
  const std::string huge = "123456789012345678901234567890123456789012345678901234567890.25";
  CHECK(add(*hosts.one, {"n", sum(huge), Sum(0), Sum(0)}));
  CHECK(add(*hosts.other, {"n", sum("0.75")}));
  CHECK(add(*hosts.one, {"n", -sum(huge)}));
  CHECK(hosts.one->write()->peek("n") == "0.75");
  CHECK_FALSE(add(*hosts.other, {"n", Sum(1), {}, sum("0.74")}));
  CHECK(hosts.other->write()->peek("n") == "0.75");
  CHECK_FALSE(add(*hosts.other, {"n", Sum(0), sum("0.76")}));
  CHECK(add(*hosts.other, {"n", sum("-1.75"), sum("0.75"), sum("0.75")}));
  CHECK(hosts.one->read()->get("n") == "-1");
  CHECK(add(*hosts.one, {"n", Sum(1)}));
  CHECK(add(*hosts.one, {"zero", Sum(0)}));
  CHECK(is_empty(*hosts.other->read()));
}

TEST_CASE("a commit is refused when its time is off, and the next has the right one") {
  const TemporaryFolder folder;
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  const auto set_clock = [&](std::chrono::hours time) {
    std::filesystem::remove(folder / "clock");
    create_file(folder / "clock", std::to_string(Duration(time).count()));
    std::filesystem::permissions(folder / "clock", std::filesystem::perms::all);
  };
  set_clock(std::chrono::hours(500000));
  const auto store = open(Postgres::shared().new_store_on_clock(folder / "clock"), Opening::create);
  for (const auto time : {std::chrono::hours(500001), std::chrono::hours(499999)}) {
    set_clock(time);
    const auto late = store->write();
    late->now();
    CHECK_FALSE(late->commit({.rows = {{"k", "v"}}}));
    const auto next = store->write();
    CHECK(std::chrono::floor<std::chrono::hours>(*next->now()).time_since_epoch() == time);
    CHECK(next->commit({}));
  }
  CHECK_FALSE(store->read()->get("k"));
}

TEST_CASE("the queue reads as rows, gives each value to one taker, and is copied") {
  const Hosts hosts;
  CHECK_FALSE(hosts.one->take_turn_at_queue(Duration(0)));
  hosts.one->write()->commit({.rows = {{"~p", "before"}, {"~r", "after"}}, .queued = {"1", "2"}});
  hosts.other->write()->commit({.queued = {"3"}});
  CHECK(hosts.one->take_turn_at_queue(std::chrono::hours(1)));
  CHECK_FALSE(hosts.other->take_turn_at_queue(std::chrono::hours(1)));
  CHECK(hosts.other->take_turn_at_queue(Duration(0)));
  std::string values;
  hosts.one->read()->each("~", [&](const Row& row) { return !(values += row.value).empty(); });
  CHECK(values == "before123after");

  const auto local = open_scratch();
  const Hosts copies;
  copy(*hosts.one->read(), *local);
  copy(*local->read(), *copies.one);
  copies.other->write()->commit({.queued = {"4"}});
  std::vector<Row> copied = queue_of(*copies.one->read());
  REQUIRE(copied.size() == 4);
  CHECK(copied.back().value == "4");
  CHECK(hosts.one->read()->get(copied.front().key) == "1");
  copied.pop_back();

  const auto first = hosts.one->write();
  const auto second = hosts.other->write();
  const auto third = hosts.other->write();
  CHECK(queue_of(*first) == copied);
  CHECK(queue_of(*second) == copied);
  CHECK(third->get(copied.front().key) == "1");
  CHECK(first->commit(removal_of(copied)));
  CHECK_FALSE(second->commit(removal_of(copied)));
  CHECK_FALSE(third->commit({}));
  CHECK(queue_of(*hosts.one->read()).empty());
}

TEST_CASE("a batch with more rows than the server has locks is stored, and is still checked") {
  const Hosts hosts;
  std::vector<std::string> keys;
  for (std::uint64_t i = 0; i < 30000; ++i) keys.push_back(big_endian(i));
  Batch batch;
  for (const std::string& key : keys) batch.rows.push_back({key, "v"});
  for (const bool is_stale : {true, false}) {
    const auto transaction = hosts.one->write();
    transaction->get("k");
    put_row(*hosts.other, "k", "1");
    CHECK(transaction->commit(batch) != is_stale);
  }
  CHECK(hosts.other->read()->range("", "a", SIZE_MAX).size() == keys.size());
}

// Each sale takes a ticket by a row that it reads and writes, or a share of a bounded number.
TEST_CASE("processes that race oversell nothing, and the queue has their commits in order" *
          doctest::test_suite("fork")) {
  Postgres& server = Postgres::shared();
  std::string url;
  SUBCASE("directly") { url = server.new_store(); }
  SUBCASE("where transactions are serializable by default") {
    url = server.new_store() + "%20-cdefault_transaction_isolation%3Dserializable";
  }
  SUBCASE("through PgBouncer") { url = server.pooled_url(server.new_schema()); }
  const auto store = open(url, Opening::create);
  constexpr int kProcesses = 4;
  constexpr int kThreads = 6;
  constexpr int kRounds = 10;
  const auto sell = [](Draft& draft, bool is_ticket) {
    if (is_ticket) {
      const std::string next = std::to_string(std::stoi(draft.get("ticket").value_or("0")) + 1);
      draft.put("ticket", next);
      draft.enqueue(next);
    } else if (draft.number("sold") < Sum(50)) {
      draft.require_at_most("sold", Sum(49));
      draft.add("sold", Sum(1));
      draft.enqueue("share");
    } else {
      draft.require_at_least("sold", Sum(50));
    }
  };
  std::vector<pid_t> children;
  for (int i = 0; i < kProcesses; ++i) {
    if (children.emplace_back(fork()) != 0) continue;
    Committer committer(*store);
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (int round = 0; round < kRounds; ++round) {
          committer.run([&](Draft& draft) { sell(draft, (round + thread) % 2 == 0); });
          const auto reader = store->read();
          reader->get("sold");
          if (round % 2 == 0) reader->confirm();
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  int shares = 0;
  int tickets = 0;
  for (const Row& row : queue_of(*store->read())) {
    if (row.value == "share") {
      ++shares;
    } else {
      CHECK(row.value == std::to_string(++tickets));
    }
  }
  CHECK(tickets == kProcesses * kThreads * kRounds / 2);
  CHECK(shares == 50);
  CHECK(store->read()->get("sold") == "50");
}

TEST_CASE("a job that fails on a row that is out of date is run again") {
  const Hosts hosts;
  Committer committer(*hosts.one);
  for (const Fault fault : {Fault::refused, Fault::store}) {
    put_row(*hosts.one, "k", "old");
    put_row(*hosts.other, "k", "new");
    CHECK(error_of([&] {
            committer.run([&](Draft& draft) { fail(fault, "{}", draft.get("k").value()); });
          }) == "new");
  }
}

}  // namespace wg::store
