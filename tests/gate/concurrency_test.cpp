// Threads, processes and fork.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "admin/keys.hpp"
#include "ledger/checkpoints.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace requests;
using namespace testing;

void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

// Runs `work` in forked children that share the parent's open gate, and adds up what they return.
int in_children(int count, const std::function<int(int)>& work) {
  std::vector<pid_t> children;
  for (int i = 0; i < count; ++i) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    try {
      _exit(work(i));
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      std::abort();
    }
  }
  int sum = 0;
  for (const pid_t child : children) {
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WIFEXITED(status));
    sum += WEXITSTATUS(status);
  }
  return sum;
}

bool pays_in_the_end(const Rig& rig, const Refund& refund) {
  Kind kind = Kind::busy;
  for (; kind == Kind::busy; std::this_thread::yield()) kind = rig.pay(refund).kind;
  return kind == Kind::execute;
}

// Seven of these fit under a limit of 300.
Refund one_of_many(int i) {
  return {.id = std::to_string(i), .amount = "40", .order = fmt::format("ord_{}", i + 1)};
}

TEST_CASE("many threads with one envelope get one execute") {
  const Rig rig;
  const std::string envelope = rig.envelope({});
  std::atomic<int> executed = 0;
  in_threads(32, [&](int) { executed += rig.send(envelope).kind == Kind::execute ? 1 : 0; });
  CHECK(executed == 1);
}

TEST_CASE("concurrent refunds on one order never pass its limit, though the facts lag") {
  const Rig rig(shop_policy({{"same_when: [amount]", "same_when: [reason]"}}));
  std::atomic<int> paid = 0;
  in_threads(8, [&](int i) {
    const std::string id = std::to_string(i);
    paid += pays_in_the_end(rig, {.id = id, .amount = "20", .reason = id}) ? 1 : 0;
  });
  CHECK(paid == 2);
}

TEST_CASE("two workers never take the same request") {
  const Rig rig(shop_policy({{"mode: auto", "mode: auto\n    executor: payments"}}));
  const auto payments = rig.new_key(Role::executor, "payments");
  std::vector<std::string> requests;
  requests.reserve(10);
  for (int i = 0; i < 10; ++i) requests.push_back(rig.submit(one_of_many(i)).request);
  std::array<std::atomic<int>, 10> taken{};
  in_threads(4, [&](int) {
    for (int i = 0; i < 10; ++i) {
      taken[i] +=
          rig.resume(requests[i], one_of_many(i), payments.get()).kind == Kind::execute ? 1 : 0;
    }
  });
  for (const auto& count : taken) CHECK(count == 1);
}

TEST_CASE("twelve children of one open gate get one execute" * doctest::test_suite("fork")) {
  const Rig rig;
  const std::string envelope = rig.envelope({});
  CHECK(in_children(12, [&](int) { return rig.send(envelope).kind == Kind::execute ? 1 : 0; }) ==
        1);
  CHECK(told(rig.send(envelope)) == "busy");
}

TEST_CASE("processes that spend one budget never pass it" * doctest::test_suite("fork")) {
  const Rig rig(shop_policy({{"max: 5000", "max: 300"}}));
  CHECK(in_children(12, [&](int i) { return pays_in_the_end(rig, one_of_many(i)) ? 1 : 0; }) == 7);
}

TEST_CASE("a fork is safe while other threads write" * doctest::test_suite("fork")) {
  const Rig rig(shop_policy({{"max: 5000", "max: 5000000"}, {"max: 600", "max: 600000"}}));
  std::atomic<int> next = 100;
  std::atomic<bool> going = true;
  std::jthread writers([&] {
    in_threads(3, [&](int) {
      while (going) {
        const ForkGuard as_any_call_would;
        rig.pay(one_of_many(next++));
      }
    });
  });
  CHECK(in_children(6, [&](int i) { return pays_in_the_end(rig, one_of_many(i)) ? 1 : 0; }) == 6);
  going = false;
  writers.join();
  CHECK(rig.log().size() == 4 + 2 * (6 + next - 100));
}

TEST_CASE("a child goes on after its parent closes the gate" * doctest::test_suite("fork")) {
  Rig rig;
  std::array<int, 2> to_parent{};
  std::array<int, 2> to_child{};
  REQUIRE((pipe(to_parent.data()) == 0 && pipe(to_child.data()) == 0));
  char byte = 0;
  const pid_t child = fork();
  if (child == 0) {
    rig.pay(one_of_many(1));
    if (write(to_parent[1], &byte, 1) != 1 || read(to_child[0], &byte, 1) != 1) _exit(1);
    rig.pay(one_of_many(2));
    _exit(0);
  }
  REQUIRE(read(to_parent[0], &byte, 1) == 1);
  rig.pay(one_of_many(3));
  rig.gate.reset();  // would remove the WAL, if SQLite did not know of the child
  REQUIRE(write(to_child[1], &byte, 1) == 1);
  waitpid(child, nullptr, 0);
  rig.reopen();
  for (const int i : {1, 2, 3}) CHECK(told(rig.submit(one_of_many(i))) == "replayed");
}

bool checkpoint_catches_up(const Rig& rig) {
  const std::size_t size = rig.log().size();
  for (int tries = 0; tries < 1500 && rig.ledger().checkpoints().read()->size != size; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return rig.ledger().checkpoints().read()->size == size;
}

TEST_CASE("checkpoints are made without anyone asking") {
  const Rig rig;
  rig.pay({});
  CHECK(checkpoint_catches_up(rig));
}

TEST_CASE("a fresh checkpoint is left to the worker that wrote it") {
  Rig rig;
  rig.pay({});
  const std::string first = rig.ledger().checkpoints().write();
  rig.pay(one_of_many(1));
  rig.reopen();  // which ends the background jobs
  ledger::Checkpoints& file = rig.ledger().checkpoints();
  const auto put_back = [&](std::chrono::hours age) {
    replace_file(file.path(), first);
    std::filesystem::last_write_time(file.path(), std::chrono::file_clock::now() - age);
    return file.write_if_older(std::chrono::hours(2));
  };
  CHECK(put_back(std::chrono::hours(1)) >= std::chrono::hours(1));
  CHECK(file.note() == first);
  // The second is dated by a clock that was wrong.
  for (const int hours : {3, -1}) {
    CHECK(put_back(std::chrono::hours(hours)) == Duration());
    CHECK(file.read()->size == rig.log().size());
  }
}

TEST_CASE("a worker learns from its host's file that another has seen a key end") {
  const Rig rig;
  const auto other = open_gate(rig.home, rig.clock);
  ledger::Trust& trust = other->ledger().trust();
  trust.examine();
  rig.pay({});
  rig.ledger().trust().examine();
  CHECK_FALSE(trust.has_host_seen_more());
  admin::revoke_key(rig.ledger(), rig.agent->public_key().kid(), "op");
  CHECK(trust.has_host_seen_more());
  trust.examine();
  CHECK_FALSE(trust.has_host_seen_more());
}

TEST_CASE("a child makes its own checkpoints, though one was due at the fork" *
          doctest::test_suite("fork")) {
  const Rig rig;
  rig.pay({});
  CHECK(in_children(1, [&](int) {
          if (!checkpoint_catches_up(rig)) return 0;  // the parent's, and its last for a minute
          rig.pay(one_of_many(1));
          return checkpoint_catches_up(rig) ? 1 : 0;
        }) == 1);
}

}  // namespace
}  // namespace wg::gate
