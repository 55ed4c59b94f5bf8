#include <sys/mman.h>

#include <array>
#include <random>
#include <thread>

#include "faults/trial.hpp"

namespace wg::testing {
namespace {

using namespace std::chrono_literals;

// Host processes that work through the same refunds, each of which is tried about three times.
class Hosts {
 public:
  static constexpr int kCount = 4;

  explicit Hosts(Trial& trial)
      : trial_(trial),
        attempts_(new (mmap(nullptr, sizeof *attempts_, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0)) std::atomic<int>(0)) {}
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;
  ~Hosts() {
    for (int host = 0; host < kCount; ++host) kill_now(host);
    for (int host = 0; host < kCount; ++host) reap(host);
    munmap(attempts_, sizeof *attempts_);
  }

  void start_missing(std::mt19937_64& random) {
    for (pid_t& host : hosts_) {
      if (host == 0) host = start_child([this, own_seed = random()] { serve(own_seed); });
    }
  }
  void wait_for_attempts(int count) const {
    const int wanted = *attempts_ + count;
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (*attempts_ < wanted) {
      if (std::chrono::steady_clock::now() > deadline) FAIL("the hosts are stuck");
      std::this_thread::sleep_for(500us);
    }
  }
  void kill_now(int host) {
    if (hosts_.at(host) != 0) kill(hosts_.at(host), SIGKILL);
  }
  // A host that met any error has ended by itself.
  void reap(int host) {
    if (hosts_.at(host) != 0) CHECK(end_of(std::exchange(hosts_.at(host), 0)) == "signal 9");
  }
  [[nodiscard]] int refunds() const { return *attempts_ / 3 + Trial::kPerCustomer; }

 private:
  // It closes the gate now and then, so that a kill can also land in a checkpoint.
  void serve(std::uint64_t own_seed) {
    std::mt19937_64 random(own_seed);
    while (true) {
      trial_.reopen();
      do {
        trial_.clock->set(Clock().now());
        trial_.attempt(*attempts_ / 3 + static_cast<int>(random() % 4));
        ++*attempts_;
      } while (random() % 16 != 0);
    }
  }

  Trial& trial_;
  std::atomic<int>* attempts_;
  std::array<pid_t, kCount> hosts_{};
};

TEST_CASE("hosts that are killed at random pay nothing twice, lose nothing and keep the limits") {
  Trial trial(either_store());
  trial.gate.reset();
  std::mt19937_64 random(seed());
  const int rounds = extent(40, 1000);
  int kills = 0;
  int refunds = 0;
  {
    Hosts hosts(trial);
    for (int round = 0; round < rounds; ++round) {
      hosts.start_missing(random);
      hosts.wait_for_attempts(static_cast<int>(random() % 32));
      std::this_thread::sleep_for(Duration(random() % 3000));
      // With all of them gone, the next to open a SQLite store must recover it.
      const bool all = random() % 5 == 0;
      const int first = all ? 0 : static_cast<int>(random() % Hosts::kCount);
      const int end = all ? Hosts::kCount : first + 1;
      for (int host = first; host < end; ++host) hosts.kill_now(host);
      for (int host = first; host < end; ++host) hosts.reap(host);
      kills += end - first;
    }
    refunds = hosts.refunds();
  }
  trial.reopen();
  trial.clock->set(Clock().now());
  for (int number = 0; number < refunds; ++number) trial.attempt(number);
  const Tally tally = trial.audit();
  CHECK(tally.paid > refunds / 4);
  CHECK(tally.over_budget > 0);
  if (is_long_run()) CHECK(tally.unfinished > 0);
  show_figure(fmt::format(
      "kill -9 on {}: {} rounds, {} kills, {} answers, {} payments, {} refunds over a limit, "
      "{} writes cut short, {} records",
      trial.store_name, rounds, kills, tally.answers, tally.paid, tally.over_budget,
      tally.unfinished, tally.records));
}

// It is the same agent's, so every write of both counts against the same limits.
TEST_CASE("a host that is stopped at any moment holds up nobody else's resources") {
  Trial trial(Postgres::shared().new_store());
  trial.gate.reset();
  const pid_t other = start_child([&] {
    trial.reopen();
    for (int number = 1000000;; number += Trial::kPerCustomer) {
      trial.clock->set(Clock().now());
      trial.attempt(number);
    }
  });
  std::shared_ptr<void> ending(nullptr, [&](void* /*none*/) {
    kill(other, SIGKILL);
    CHECK(end_of(other) == "signal 9");
  });
  trial.reopen();
  std::mt19937_64 random(seed());
  const int stops = extent(30, 1000);
  std::chrono::duration<double> slowest{};
  for (int stop = 0; stop < stops; ++stop) {
    std::this_thread::sleep_for(Duration(random() % 60000));
    kill(other, SIGSTOP);
    trial.clock->set(Clock().now());
    const auto start = std::chrono::steady_clock::now();
    REQUIRE(trial.attempt(stop * Trial::kPerCustomer) == "execute");
    if (stop % 5 == 0) trial.ledger().catch_up();
    slowest = std::max<decltype(slowest)>(slowest, std::chrono::steady_clock::now() - start);
    kill(other, SIGCONT);
  }
  ending.reset();
  CHECK(slowest < 5s);  // a lock is waited for longer than this
  CHECK(trial.audit().paid > stops);
  show_figure(fmt::format("a stopped host: {} times, and the slowest write beside it {:.0f} ms",
                          stops, slowest.count() * 1000));
}

}  // namespace
}  // namespace wg::testing
