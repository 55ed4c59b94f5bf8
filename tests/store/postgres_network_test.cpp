// A PostgreSQL store across a network that is slow, or breaks.
#include <thread>

#include "store/postgres_store.hpp"
#include "store/stores.hpp"
#include "support/wire.hpp"

namespace wg::store {
namespace {

using namespace std::chrono_literals;
using testing::error_of;
using testing::Postgres;
using testing::Wire;

struct WiredStore {
  explicit WiredStore(const PostgresWaits& waits = {})
      : store(open_postgres(wire.reroute(url), Opening::create, waits)) {}

  std::string url = Postgres::shared().new_store();
  Wire wire{Postgres::shared()};
  std::unique_ptr<Store> store;
};

}  // namespace

TEST_CASE("the lock, the clock and the hinted rows take one round trip, and a commit another") {
  WiredStore wired;
  count_up(*wired.store);
  const int before = wired.wire.trips();
  const auto transaction = wired.store->write();
  transaction->prefetch({"a", "n"});
  transaction->prefetch({"b"});
  CHECK(wired.wire.trips() == before);
  CHECK_FALSE(transaction->get("unhinted"));
  CHECK(transaction->get("n") == "1");
  CHECK_FALSE(transaction->get("b"));
  CHECK(transaction->now());
  CHECK(wired.wire.trips() == before + 1);
  transaction->commit({.rows = {{"a", "1"}, {"n", {}}}, .entries = {{1, "line", "l", "e"}}});
  CHECK(wired.wire.trips() == before + 2);
}

TEST_CASE("connections are kept and shared, and long reads shut nobody out") {
  WiredStore wired;
  for (int i = 0; i < 20; ++i) {
    count_up(*wired.store);
    wired.store->read()->get("n");
  }
  CHECK(wired.wire.connections() == 3);  // the one that made the tables, a reader and the writer
  std::vector<std::unique_ptr<Reader>> readers;
  for (int i = 0; i < 9; ++i) CHECK(readers.emplace_back(wired.store->read())->get("n") == "20");
  count_up(*wired.store);
}

TEST_CASE("a commit that is cut off is an error, is whole or absent, and is not sent again") {
  WiredStore wired({.silence = 2s});
  count_up(*wired.store);
  int count = 1;
  for (const auto how : {Wire::Break::cut_before, Wire::Break::cut_midway, Wire::Break::cut_after,
                         Wire::Break::silence}) {
    wired.wire.break_at(how, "line");
    CHECK_CONTAINS(error_of([&] { count_up(*wired.store); }), "not known whether the commit");
    count += int{how == Wire::Break::cut_after || how == Wire::Break::silence};
    const auto transaction = wired.store->write();
    CHECK(transaction->get("n") == std::to_string(count));
    CHECK(std::ssize(scanned(*transaction, {})) == count);
  }
}

TEST_CASE("a transaction that loses its connection never goes on with another") {
  WiredStore wired;
  const auto transaction = wired.store->write();
  transaction->get("first");
  wired.wire.break_at(Wire::Break::cut_before, "second");
  CHECK_CONTAINS(error_of([&] { transaction->get("second"); }), "failed");
  CHECK_CONTAINS(error_of([&] { transaction->get("second"); }), "has ended");
  CHECK_CONTAINS(error_of([&] { transaction->commit({.rows = {{"k", "v"}}}); }), "has ended");
  CHECK_FALSE(wired.store->read()->get("k"));
}

TEST_CASE("a host that stalls with the write lock loses it, and cannot commit afterwards") {
  WiredStore stalling({.stall = 200ms});
  const auto other = open(stalling.url, Opening::existing);
  const auto stalled = stalling.store->write();
  CHECK_FALSE(stalled->get("n"));
  count_up(*other);
  CHECK_CONTAINS(error_of([&] { stalled->commit({.rows = {{"n", "stale"}}}); }), "failed");
  CHECK(other->read()->get("n") == "1");
}

TEST_CASE("waits for the lock, for a free connection and for a silent server all end") {
  WiredStore wired({.lock = 100ms});
  const auto other = open(wired.url, Opening::existing);
  auto holder = other->write();
  holder->now();
  CHECK_CONTAINS(error_of([&] { count_up(*wired.store); }), "lock timeout");
  holder = wired.store->write();
  while (error_of([&] { holder->now(); }) != "no error") holder = wired.store->write();
  CHECK_CONTAINS(error_of([&] { count_up(*wired.store); }), "have all been busy");

  wired.wire.break_at(Wire::Break::silence, "search_path");
  CHECK_CONTAINS(error_of([&] {
                   open(wired.wire.reroute(wired.url) + "&connect_timeout=2", Opening::existing);
                 }),
                 "timeout expired");
}

}  // namespace wg::store
