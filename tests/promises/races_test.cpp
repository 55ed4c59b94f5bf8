// Several processes at once, each with a gate of its own on one store.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "promises/payables.hpp"

namespace wg::promises {
namespace {

constexpr int kRacers = 4;
using Scores = std::array<std::atomic<int>, 8>;

// Starts `work` in all the processes together, and gives what they have added up.
std::vector<int> race(Payables& firm, const std::function<void(int racer, Scores&)>& work) {
  struct Shared {
    Scores scores{};
    std::atomic<int> ready = 0;
  };
  void* memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  auto* shared = new (memory) Shared();
  std::vector<pid_t> children;
  for (int racer = 0; racer < kRacers; ++racer) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    alarm(300);
    try {
      firm.reopen();
      for (++shared->ready; shared->ready < kRacers;) std::this_thread::sleep_for(100us);
      work(racer, shared->scores);
      firm.gate.reset();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  std::vector<int> scores(shared->scores.begin(), shared->scores.end());
  munmap(memory, sizeof(Shared));
  return scores;
}

Outcome persist(const Payables& firm, const Ask& ask) {
  for (;; std::this_thread::sleep_for(1ms)) {
    if (Outcome outcome = firm.ask(ask); outcome.kind != records::Kind::busy) return outcome;
  }
}

// 1 if it runs.
int runs(const Payables& firm, const Ask& ask, Ending ending = Ending::done) {
  const Outcome outcome = persist(firm, ask);
  if (outcome.kind != records::Kind::execute) return 0;
  firm.end(outcome.request, ending);
  return ending == Ending::done ? 1 : 0;
}

std::string race_id(int racer, int turn) { return fmt::format("{}-{}", racer, turn); }

Edits shared_budget(std::string_view per, std::string_view window) {
  const auto limit = [&](std::string_view sum) {
    return fmt::format(
        "- {{id: cash, budget: cash, per: [{}], sum: args.{}, max: 400, window: {}}}", per, sum,
        window);
  };
  return {kNoDayLimit, {"# limits of pay", limit("amount")}, {"# limits of gift", limit("value")}};
}

Ask spend_ten(int racer, int turn) {
  const int number = racer * 1000 + turn;
  return racer % 2 == 0 ? gift(race_id(racer, turn), number, 10)
                        : Pay{race_id(racer, turn), number, "10"};
}

// Spends what is left of the budget alone.
int spend_rest(const Payables& firm) {
  int count = 0;
  while (count < 50 && runs(firm, spend_ten(9, count)) == 1) ++count;
  return count;
}

TEST_CASE("racers spend a budget to its end and no further, while some writes fail" *
          doctest::test_suite("fork")) {
  Payables firm(shared_budget("user", "24h"));
  const auto scores = race(firm, [&](int racer, Scores& ran) {
    for (int turn = 0; turn < 25; ++turn) {
      ran[0] += runs(firm, spend_ten(racer, turn), turn % 4 == 1 ? Ending::failed : Ending::done);
    }
  });
  CHECK(scores[0] > 40 - kRacers);
  CHECK(scores[0] + spend_rest(firm) == 40);
}

TEST_CASE("a budget holds while activations count it again" * doctest::test_suite("fork")) {
  Payables firm(shared_budget("user", "24h"));
  const auto scores = race(firm, [&](int racer, Scores& ran) {
    if (racer == 0) {
      for (int i = 0; i < 8; ++i) {
        firm.revise(shared_budget(i % 2 == 0 ? "agent" : "user", i % 3 == 0 ? "month" : "forever"));
      }
      ran[1] = 1;
      return;
    }
    // Most fail, so that the budget lasts as long as the activations.
    for (int turn = 0; turn < 900 && (turn < 20 || ran[1] == 0); ++turn) {
      ran[0] += runs(firm, spend_ten(racer, turn), turn % 4 == 0 ? Ending::done : Ending::failed);
    }
  });
  CHECK(scores[0] + spend_rest(firm) == 40);
}

TEST_CASE("retries run once while activations rename their resource" *
          doctest::test_suite("fork")) {
  Payables firm({kNoDayLimit});
  const auto scores = race(firm, [&](int racer, Scores& ran) {
    for (int turn = 0; turn < (racer == 0 ? 8 : 30); ++turn) {
      if (racer == 0) {
        firm.revise({kNoDayLimit, {"invoices/", fmt::format("bills-{}/", turn % 3)}});
        continue;
      }
      // A claim that an activation has overtaken is made again, under a new id.
      for (int again = 0;; ++again) {
        const std::string said = firm.run(Pay{race_id(racer, turn * 100000 + again), turn});
        if (said == "ran") ++ran[0];
        if (said == "ran" || said == "denied duplicate") break;
      }
    }
  });
  CHECK(scores[0] == 30);
}

TEST_CASE("racers see each other in a history" * doctest::test_suite("fork")) {
  Payables firm({{"of: [set_bank], same: [resource]", "of: [gift], same: [user]"},
                 {"changes > 0", "changes > 14"}});
  const auto scores = race(firm, [&](int racer, Scores& ran) {
    for (int turn = 0; turn < 10; ++turn)
      ran[0] += runs(firm, gift(race_id(racer, turn), racer * 100 + turn, 1));
  });
  CHECK(scores[0] == 15);
}

TEST_CASE("racing lists hold all of their items or none, and count each" *
          doctest::test_suite("fork")) {
  Payables firm({{"max: 3,", "max: 12,"}});
  // The scores are how often each of three items ran, how many hold it now, and the overlaps.
  constexpr int kOverlaps = 6;
  const auto scores = race(firm, [&](int racer, Scores& score) {
    for (int turn = 0; turn < 12; ++turn) {
      const int first = (racer + turn) % 3;
      const int second = (first + 1) % 3;
      const int price = 1 + racer * 100 + turn;
      const Outcome outcome =
          persist(firm, set_prices(race_id(racer, turn), {{first, price}, {second, price}}));
      if (outcome.kind != records::Kind::execute) continue;
      for (const int sku : {first, second}) {
        ++score.at(sku);
        score[kOverlaps] += score.at(3 + sku)++;
      }
      std::this_thread::sleep_for(1ms);
      for (const int sku : {first, second}) --score.at(3 + sku);
      firm.end(outcome.request);
    }
  });
  CHECK(scores[kOverlaps] == 0);
  CHECK(*std::max_element(scores.begin(), scores.begin() + 3) == 12);
}

TEST_CASE("racers fill a cap on waiting requests exactly" * doctest::test_suite("fork")) {
  Payables firm(
      {{"roles: [manager]", "roles: [manager], max_waiting: 20, max_waiting_per_user: 13"}});
  const auto scores = race(firm, [&](int racer, Scores& waiting) {
    for (int turn = 0; turn < 10; ++turn) {
      const int user = racer == 0 ? 1 : 0;
      const Pay pay{.id = race_id(racer, turn),
                    .invoice = racer * 100 + turn,
                    .amount = "150",
                    .user = {std::to_string(user), {"staff"}}};
      waiting.at(user) += persist(firm, pay).kind == records::Kind::needs_approval ? 1 : 0;
    }
  });
  CHECK(scores[0] <= 13);
  CHECK(scores[0] + scores[1] == 20);
}

TEST_CASE("tenants that race with the same ids and writes each get their own" *
          doctest::test_suite("fork")) {
  Payables firm({kTenants, {"per: [agent], sum", "per: [user], sum"}});
  const auto scores = race(firm, [&](int racer, Scores& ran) {
    for (int turn = 0; turn < 15; ++turn) {
      ran.at(racer % 2) += runs(firm, of_tenant(racer % 2 == 0 ? "north" : "south",
                                                Pay{std::to_string(turn), turn, "20"}));
    }
  });
  CHECK(scores[0] == 10);
  CHECK(scores[1] == 10);
}

}  // namespace
}  // namespace wg::promises
