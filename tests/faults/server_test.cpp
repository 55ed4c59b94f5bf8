// PostgreSQL that goes away, goes back in time, or is behind a pooler.
#include <future>
#include <random>

#include "admin/brake.hpp"
#include "audit/erase.hpp"
#include "faults/commit_mark.hpp"
#include "faults/trial.hpp"
#include "gate/doctor.hpp"
#include "support/wire.hpp"

namespace wg::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a server that restarts or crashes under load loses nothing, and is used again") {
  Postgres server;
  const Trial trial(server.new_store());
  std::mt19937_64 random(seed());
  std::atomic<int> served = 0;
  std::atomic<int> errors = 0;
  std::atomic<bool> stopping = false;
  const auto wait_for = [](const std::atomic<int>& count, int more) {
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    for (const int wanted = count + more; count < wanted; std::this_thread::sleep_for(1ms)) {
      if (std::chrono::steady_clock::now() > deadline) FAIL("the hosts are stuck");
    }
  };
  const int restarts = extent(3, 60);
  std::vector<std::future<void>> hosts;
  {
    const std::shared_ptr<void> stop(nullptr, [&](void* /*none*/) { stopping = true; });
    for (int host = 0; host < 4; ++host) {
      hosts.push_back(std::async(std::launch::async, [&, host] {
        while (!stopping) {
          const bool failed = trial.try_attempt(served / 3 + host) == "error";
          ++(failed ? errors : served);
          if (failed) std::this_thread::sleep_for(20ms);
        }
      }));
    }
    for (int restart = 0; restart < restarts; ++restart) {
      wait_for(served, 20 + static_cast<int>(random() % 40));
      restart % 3 == 0 ? server.stop() : server.crash();
      wait_for(errors, 1);
      // Left to these settings, a crash would lose the last seconds of commits.
      server.start({"synchronous_commit=off", "wal_writer_delay=10s"});
    }
    wait_for(served, 20);
  }
  for (std::future<void>& host : hosts) host.get();
  for (int number = 0; number < served / 3 + 4; ++number) trial.attempt(number);
  const Tally tally = trial.audit();
  CHECK(tally.paid > 0);
  show_figure(fmt::format("server restarts: {}, {} answers, {} payments, {} writes cut short",
                          restarts, tally.answers, tally.paid, tally.unfinished));
}

TEST_CASE("a commit whose answer is lost never leads to a second execute") {
  using Break = Wire::Break;
  Wire wire(Postgres::shared());
  Trial trial(wire.reroute(Postgres::shared().new_store()));
  struct Cut {
    const char* follows;    // the answer before the commit, if there is one
    const char* if_absent;  // the answer when the refund is sent again
    const char* if_stored;
  };
  int number = 2;  // which needs an approval
  for (const Cut& cut : {Cut{"", "execute", "execute"}, Cut{"needs_approval", "execute", "execute"},
                         Cut{"approved", "execute", "busy"}, Cut{"paid", "busy", "replayed"}}) {
    for (const Break how : {Break::cut_before, Break::cut_midway, Break::cut_after}) {
      INFO("after ", std::string(cut.follows), ", break ", static_cast<int>(how));
      if (number % 11 == 4) number += Trial::kPerCustomer;  // its payment would fail
      trial.after_note = [&](std::string_view word) {
        if (word == cut.follows) wire.break_at(how, commit_mark());
      };
      trial.after_note("");
      CHECK_CONTAINS(error_of([&] { trial.attempt(number); }), "not known whether the commit");
      trial.after_note = nullptr;
      CHECK(trial.attempt(number) == (how == Break::cut_after ? cut.if_stored : cut.if_absent));
      CHECK(trial.attempt(number) != "execute");
      number += Trial::kPerCustomer;
    }
  }
  CHECK(trial.audit().unfinished == 3);
}

TEST_CASE("a running gate notices a fail-over to a stale copy, and pays nothing again") {
  bool chained = false;
  SUBCASE("before its records are chained") {}
  SUBCASE("after a checkpoint") { chained = true; }
  Postgres server;
  const Trial trial(server.new_store());
  REQUIRE(trial.attempt(0) == "execute");
  server.stop();
  server.put_aside();
  server.start();
  const std::string envelope = trial.envelope(Trial::refund(8));
  REQUIRE(trial.try_attempt(0) != "execute");
  REQUIRE(trial.attempt(8) == "execute");
  if (chained) {
    trial.ledger().catch_up();
    trial.ledger().checkpoints().write();
  }
  server.crash();
  server.go_back();
  server.start();

  // A connection that the server dropped may cost a call an error.
  const auto answer_to = [&](const std::function<requests::Outcome()>& ask) {
    std::string answer;
    for (int i = 0; i < 5 && answer.empty(); ++i) error_of([&] { answer = told(ask()); });
    return answer;
  };
  const std::string again = answer_to([&] { return trial.send(envelope, Trial::refund(8)); });
  CHECK_MESSAGE((again.starts_with("rejected") || again.starts_with("denied")), again);
  const std::string fresh = answer_to([&] { return trial.submit(Trial::refund(16)); });
  CHECK_MESSAGE((fresh.starts_with("rejected") || fresh.starts_with("denied")), fresh);
  CHECK(admin::gate_info(trial.ledger()).at("restored") == true);
  trial.ledger().catch_up();
  trial.ledger().checkpoints().write();
  CHECK(std::ranges::count(trial.log(), "restore", &records::Record::type) == 1);
  const json::Value check = gate::diagnose(*trial.gate).at("checks").array().at(0);
  CHECK_MESSAGE(check.at("ok") == true, check);
}

TEST_CASE("a whole gate works through PgBouncer in transaction mode") {
  Postgres server;
  Trial trial(server.pooled_url(server.new_schema()));
  const auto race = [&](int first) {
    std::array<std::future<void>, 6> hosts;  // the pooler has three connections
    for (std::future<void>& host : hosts) {
      host = std::async(std::launch::async, [&] {
        for (int number = first; number < first + 16; ++number) trial.attempt(number);
      });
    }
    for (std::future<void>& host : hosts) host.get();
    for (int number = first; number < first + 16; ++number) trial.attempt(number);
  };
  race(0);
  std::string next = Trial::policy();
  next.replace(next.find("version: 1"), 10, "version: 2");
  next.replace(next.find("same_when: [amount]"), 19, "same_when: [amount, currency]");
  trial.activate(next);
  trial.reopen();
  race(16);
  const json::Value erased = audit::erase(trial.ledger(), {.name = "c-0", .by = "tester"});
  CHECK(erased.at("requests").integer() > 0);
  trial.ledger().checkpoints().write();
  const json::Value health = gate::diagnose(*trial.gate);
  CHECK_MESSAGE(health.at("ok") == true, health);
  const Tally tally = trial.audit();
  CHECK(tally.paid > 12);
  CHECK(tally.over_budget > 0);
  CHECK(tally.unfinished == 0);
}

}  // namespace
}  // namespace wg::testing
