#include "audit/migrate.hpp"

#include <thread>

#include "audit/backup.hpp"
#include "audit/erase.hpp"
#include "audit/restore.hpp"
#include "ledger/checkpoints.hpp"
#include "ledger/move.hpp"
#include "postgres/hosts.hpp"
#include "support/wire.hpp"

namespace wg::audit {
namespace {

using namespace testing;

// A gate on SQLite that has paid one refund of the seven that its limit allows.
struct Moving : Rig {
  Moving() : Rig(shop_policy({{"max: 5000", "max: 300"}}), On::sqlite) { pay(numbered(0)); }

  // All that a store holds, apart from the move's own row.
  static std::string contents(const std::string& location) {
    const ForkGuard guard;
    const auto opened = store::open(location, store::Opening::existing);
    const auto reader = opened->read();
    std::string all;
    reader->each("", [&](const store::Row& row) {
      if (row.key != ledger::kMoveKey && row.key != ledger::row_key::kHead)
        all += row.key + row.value;
      return true;
    });
    reader->scan({.with_evidence = true}, [&](const store::EntryView& entry) {
      all.append(entry.line).append(entry.labels).append(entry.evidence);
      return true;
    });
    return to_hex(all);
  }

  [[nodiscard]] bool opens(const std::string& store) const {
    bool has_gate = false;
    error_of([&] { has_gate = !gate::open_copy(home, store)->ledger().identity().id.empty(); });
    return has_gate;
  }

  void check_arrived() {
    CHECK(contents(url) == contents(home + "/gate.db"));
    CHECK_FALSE(opens("gate.db"));
    reopen();
    CHECK(told(submit(numbered(0))) == "replayed");
    CHECK(problems_of(*gate) == J("[]"));
  }

  std::string url = clock->new_postgres_store();
};

// Runs `work` once, when the first copy is under way.
Progress during_the_copy(const std::function<void()>& work) {
  return [work, done = false](std::uint64_t, std::uint64_t) mutable {
    if (!std::exchange(done, true)) work();
  };
}

void cut_short(const Moving& rig) {
  const auto stop = during_the_copy([] { fail(Fault::refused, "stopped"); });
  CHECK(error_of([&] { migrate(rig.home, rig.url, stop); }) == "stopped");
}

TEST_CASE("a moved gate has the same log, ids, holds and limits, and the old store is closed") {
  Moving rig;
  const std::string running = rig.submit(numbered(1)).request;
  const requests::Verified early = rig.verified(numbered(2));
  const std::string note = rig.ledger().checkpoints().write();
  const log::Checkpoint before = *rig.ledger().checkpoints().read();

  const json::Value answer = migrate(rig.home, rig.url);
  CHECK(answer.at("root").string() == to_hex(before.root.view()));
  CHECK(answer.at("size") == json::Value(before.size));
  CHECK_CONTAINS(error_of([&] { rig.gate->decide(early, numbered(2).facts()); }),
                 "has moved to postgresql://");
  CHECK_CONTAINS(error_of([&] { rig.submit(numbered(0)); }), "has moved");
  CHECK_CONTAINS(error_of([&] { rig.complete(running); }), "has moved");
  CHECK_CONTAINS(error_of([&] { back_up(rig.ledger(), rig.folder / "backup"); }), "has moved");
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, rig.url); }), "already on postgresql://");

  rig.check_arrived();
  std::filesystem::remove(rig.home + "/checkpoint");
  CHECK(rig.ledger().checkpoints().write() == note);
  CHECK(told(rig.submit({.id = "held", .amount = "1", .order = "ord_2"})) == "busy");
  CHECK(rig.complete(running).state == "done");
  for (int i = 2; i < 7; ++i) CHECK(told(rig.pay(numbered(i))) == "execute small");
  CHECK(told(rig.pay(numbered(7))) == "denied agent-day");
}

TEST_CASE("what is written or erased during the copy arrives too") {
  Moving rig;
  const std::string running = rig.submit(numbered(1)).request;
  SUBCASE("in one attempt") {
    migrate(rig.home, rig.url, during_the_copy([&] {
              rig.complete(running);
              rig.pay(numbered(2));
            }));
  }
  SUBCASE("between two") {
    cut_short(rig);
    rig.complete(running);
    CHECK(erase(rig.ledger(), {.name = "of-ord_2", .by = "tester"}).at("records") == J("2"));
    migrate(rig.home, rig.url);
  }
  rig.check_arrived();
}

TEST_CASE("threads that write all through a move lose nothing that they were told to execute") {
  Moving rig;
  rig.activate(shop_policy({{"version: 1", "version: 2"}, {"max: 5000", "max: 5000000"}}));
  std::array<std::vector<int>, 3> executed;
  std::atomic<int> next = 1;
  {
    std::vector<std::jthread> hosts;
    hosts.reserve(executed.size());
    for (std::vector<int>& own : executed) {
      hosts.emplace_back([&] {
        error_of([&] {
          for (int i = next++; i < 500; i = next++) {
            if (rig.submit(numbered(i)).kind == records::Kind::execute) own.push_back(i);
          }
        });
      });
    }
    while (next < 10) std::this_thread::yield();
    migrate(rig.home, rig.url);
  }
  rig.check_arrived();
  for (const std::vector<int>& own : executed) {
    for (const int i : own) CHECK(told(rig.submit(numbered(i))) == "busy");
  }
}

TEST_CASE("wherever a move is cut short, at most one store can decide, and it can be finished") {
  for (const auto how : {Wire::Break::cut_before, Wire::Break::cut_after}) {
    for (int commits = 0; commits < 4; ++commits) {
      INFO("after commits: ", commits, ", heard: ", how == Wire::Break::cut_after);
      Moving rig;
      Wire wire(Postgres::shared());
      // The claim, the records, the rows and the head each go in one commit.
      const std::array<std::string, 4> marks{
          rig.ledger().identity().id, R"("type":"init")", pack(rig.ledger().identity()),
          rig.ledger().inspect([](ledger::View& view) { return pack(view.head); })};
      wire.break_at(how, marks.at(commits));
      CHECK_CONTAINS(error_of([&] { migrate(rig.home, wire.reroute(rig.url)); }), "not known");

      const bool left = commits == 3;
      CHECK(rig.opens("gate.db") == !left);
      if (!left || how == Wire::Break::cut_before) CHECK_FALSE(rig.opens(rig.url));
      if (left) {
        CHECK_CONTAINS(error_of([&] { migrate(rig.home, rig.clock->new_postgres_store()); }),
                       "already left for another store");
      } else {
        CHECK(told(rig.pay(numbered(1))) == "execute small");
      }
      migrate(rig.home, rig.url);
      rig.check_arrived();
    }
  }
}

TEST_CASE("of two moves at once, only one opens a store") {
  Moving rig;
  std::string first = rig.url;
  SUBCASE("to one store") {}
  SUBCASE("to two") { first = rig.clock->new_postgres_store(); }
  const auto overtake = during_the_copy([&] { migrate(rig.home, rig.url); });
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, first, overtake); }), "another");
  CHECK(rig.opens(first) == (first == rig.url));
  rig.check_arrived();
}

TEST_CASE("a store that is in use, or not fit, is refused while the old one goes on") {
  Moving rig;
  const Rig other(shop_policy(), Rig::On::postgres);
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, gate::read_settings(other.home).store); }),
                 "already holds a gate");
  const Moving unfinished;
  cut_short(unfinished);
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, unfinished.url); }), "already holds a gate");
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, rig.folder / "new.db"); }), "postgresql://");
  CHECK(told(rig.pay(numbered(1))) == "execute small");
  CHECK(told(other.pay(numbered(1))) == "execute small");
}

TEST_CASE("a gate that has moved can be restored to SQLite, and move again") {
  Moving rig;
  migrate(rig.home, rig.url);
  rig.reopen();
  back_up(rig.ledger(), rig.folder / "backup");
  rig.gate.reset();
  const json::Value answer =
      restore(rig.home, {rig.folder / "backup", "back.db", {}, "tester", rig.clock});
  CHECK(answer.at("whole") == true);
  CHECK_CONTAINS(error_of([&] { migrate(rig.home, rig.url); }), "already holds a gate");
  migrate(rig.home, rig.clock->new_postgres_store());
  rig.reopen();
  CHECK(told(rig.submit(numbered(0))) == "replayed");
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a copy that the old store no longer starts with is refused") {
  Moving rig;
  rig.gate.reset();
  std::filesystem::copy(rig.home, rig.folder / "older");
  rig.reopen();
  rig.pay(numbered(1));
  cut_short(rig);
  CHECK_CONTAINS(error_of([&] { migrate(rig.folder / "older", rig.url); }), "holds records that");
}

}  // namespace
}  // namespace wg::audit
