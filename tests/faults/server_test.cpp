// PostgreSQL that goes away.
#include <future>
#include <random>

#include "faults/trial.hpp"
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
  const Trial trial(wire.reroute(Postgres::shared().new_store()));
  struct Cut {
    const char* commit;
    const char* if_absent;  // the answer when the refund is sent again
    const char* if_stored;
  };
  int number = 2;  // which needs an approval
  for (const Cut& cut : {Cut{R"("outcome":"needs_approval")", "execute", "execute"},
                         Cut{R"("type":"approval")", "execute", "execute"},
                         Cut{R"("outcome":"execute")", "execute", "busy"},
                         Cut{R"("type":"result")", "busy", "replayed"}}) {
    for (const Break how : {Break::cut_before, Break::cut_midway, Break::cut_after}) {
      INFO(std::string(cut.commit), ", break ", static_cast<int>(how));
      wire.break_at(how, cut.commit);
      CHECK_CONTAINS(error_of([&] { trial.attempt(number); }), "not known whether the commit");
      trial.gate->write([](gate::Ledger& /*ledger*/) {});  // waits for the server to finish it
      CHECK(trial.attempt(number) == (how == Break::cut_after ? cut.if_stored : cut.if_absent));
      CHECK(trial.attempt(number) != "execute");
      number += Trial::kPerCustomer;
    }
  }
  CHECK(trial.audit().unfinished == 3);
}

}  // namespace
}  // namespace wg::testing
