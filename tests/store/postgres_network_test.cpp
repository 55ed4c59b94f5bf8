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

TEST_CASE("unknown rows take one round trip, known ones and the clock none, and a commit one") {
  WiredStore wired;
  put_row(*wired.store, "n", "1");
  put_row(*open(wired.url, Opening::existing), "theirs", "1");
  const int before = wired.wire.trips();
  auto transaction = wired.store->write();
  transaction->prefetch({"a", "n", "new"});
  transaction->prefetch_first({{"t", "u"}, {"x", "y"}});
  transaction->presume_absent({"new", "n"});
  CHECK(transaction->get("n") == "1");
  CHECK_FALSE(transaction->get("new"));
  CHECK_FALSE(transaction->peek("theirs"));
  CHECK(transaction->now());
  CHECK(wired.wire.trips() == before);
  CHECK_FALSE(transaction->get("unhinted"));
  CHECK_FALSE(transaction->get("a"));
  CHECK(transaction->range("t", "u", 1) == std::vector<Row>{{"theirs", "1"}});
  CHECK(transaction->range("x", "y", 1).empty());
  CHECK(wired.wire.trips() == before + 1);
  CHECK(transaction->commit({.rows = {{"a", "1"}, {"n", {}}}, .entries = {{1, "line", "l", "e"}}}));
  CHECK(wired.wire.trips() == before + 2);

  // A conflict tells the next transaction all that it needs.
  put_row(*open(wired.url, Opening::existing), "a", "2");
  transaction = wired.store->write();
  CHECK(transaction->get("a") == "1");
  CHECK_FALSE(transaction->commit({.rows = {{"b", "1"}}}));
  transaction = wired.store->write();
  CHECK(transaction->get("a") == "2");
  CHECK(transaction->commit({.rows = {{"b", "2"}}}));
  CHECK(wired.wire.trips() == before + 4);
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
    const auto reader = wired.store->read();
    CHECK(reader->get("n") == std::to_string(count));
    CHECK(std::ssize(scanned(*reader, {})) == count);
  }
}

TEST_CASE("a reader that loses its connection never goes on with another") {
  WiredStore wired;
  const auto reader = wired.store->read();
  reader->get("first");
  wired.wire.break_at(Wire::Break::cut_before, "second");
  CHECK_CONTAINS(error_of([&] { reader->get("second"); }), "failed");
  CHECK_CONTAINS(error_of([&] { reader->get("second"); }), "has ended");
  CHECK_CONTAINS(error_of([&] { reader->confirm(); }), "has ended");
}

TEST_CASE("a transaction whose read failed commits nothing") {
  WiredStore wired({.silence = 300ms});
  const auto transaction = wired.store->write();
  wired.wire.break_at(Wire::Break::silence, "unheard");
  CHECK_CONTAINS(error_of([&] { transaction->get("unheard"); }), "has not answered");
  CHECK_CONTAINS(error_of([&] {
                   transaction->commit({.rows = {{"k", "v"}}});
                 }),
                 "has not answered");
  CHECK_FALSE(wired.store->read()->get("k"));
}

TEST_CASE("the wait for a silent server ends") {
  WiredStore wired;
  wired.wire.break_at(Wire::Break::silence, "search_path");
  CHECK_CONTAINS(error_of([&] {
                   open(wired.wire.reroute(wired.url) + "&connect_timeout=2", Opening::existing);
                 }),
                 "timeout expired");
}

}  // namespace wg::store
