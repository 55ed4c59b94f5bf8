// Records between their commit and their place in the log.
#include <thread>

#include "faults/extent.hpp"
#include "gate/doctor.hpp"
#include "json/canonical.hpp"
#include "postgres/hosts.hpp"

namespace wg::gate {
namespace {

using namespace testing;
using namespace std::chrono_literals;

struct Queue : SharedRig {
  Queue() { clock->set(Clock().now()); }

  // As another program sees it, which chains nothing.
  [[nodiscard]] std::uint64_t chained() const {
    const ForkGuard guard;
    return ledger::get_row<ledger::Head>(*watcher->read(), ledger::row_key::kHead).size;
  }
  [[nodiscard]] std::chrono::nanoseconds wait_until_chained(std::uint64_t size) const {
    const auto start = std::chrono::steady_clock::now();
    for (; chained() < size; std::this_thread::sleep_for(10ms)) {
      if (std::chrono::steady_clock::now() > start + 30s) FAIL("the record was never chained");
    }
    return std::chrono::steady_clock::now() - start;
  }

  // A host gets `execute` and dies. It has no folder, so no job of its own can chain that first.
  void start_and_die(const Refund& refund) const {
    const std::string signed_request = envelope(refund);
    const pid_t child = start_child([&] {
      const auto host = open_copy(home, url());
      const auto verified = requests::verify(host->ledger(), signed_request, refund.user);
      const auto outcome = host->decide(std::get<requests::Verified>(verified), refund.facts());
      if (outcome.kind == records::Kind::execute) kill(getpid(), SIGKILL);
    });
    REQUIRE(end_of(child) == "signal 9");
  }

  void as_owner(const std::string& sql) const {
    const std::string whole = url();
    const std::size_t start = whole.rfind("store_");
    Postgres::shared().sql(sql, whole.substr(start, whole.find('%', start) - start), "keeper");
  }
  [[nodiscard]] json::Value store_check() const {
    return diagnose(*gate).at("checks").array().at(0);
  }

  std::unique_ptr<store::Store> watcher = store::open(url(), store::Opening::existing);
};

// A busy machine can only add to a wait, so the shortest of three is the one that counts.
TEST_CASE_FIXTURE(Queue, "a record is chained within a second") {
  std::chrono::nanoseconds shortest = 1h;
  for (int i = 0; i < 3; ++i) {
    const std::uint64_t size = chained();
    REQUIRE(told(submit(numbered(i))) == "execute small");
    shortest = std::min(shortest, wait_until_chained(size + 1));
  }
  CHECK(shortest < 1s);
}

TEST_CASE_FIXTURE(Queue, "a host that has seen another chain takes over when that one stops") {
  const auto other = open_copy(home, url());  // which chains only when it is told to
  std::chrono::nanoseconds shortest = 1h;
  for (int i = 0; i < 3; ++i) {
    reopen();
    REQUIRE(told(submit(numbered(2 * i))) == "execute small");
    other->ledger().catch_up();
    const std::uint64_t size = chained();
    REQUIRE(told(submit(numbered(2 * i + 1))) == "execute small");
    CHECK(gate->ledger().last_seen_size() == size);
    shortest = std::min(shortest, wait_until_chained(size + 1));
  }
  CHECK(shortest < 1s);
}

TEST_SUITE("fork") {
  TEST_CASE_FIXTURE(Queue, "a host that is idle chains the record of one that has died") {
    const std::uint64_t size = chained();
    pay(numbered(0));
    std::this_thread::sleep_for(1200ms);
    std::chrono::nanoseconds shortest = 1h;
    for (int i = 1; i <= 3; ++i) {
      start_and_die(numbered(i));
      shortest = std::min(shortest, wait_until_chained(size + 2 + i));
    }
    CHECK(shortest < 1s);
    CHECK(problems_of(*gate) == J("[]"));
  }

  TEST_CASE_FIXTURE(Queue, "when all hosts have died, the next process chains their records") {
    gate.reset();
    const std::uint64_t size = chained();
    start_and_die(numbered(0));
    REQUIRE(chained() == size);
    reopen();
    SUBCASE("if it decides") { CHECK(told(submit(numbered(0))) == "busy"); }
    SUBCASE("if it only verifies the log") { CHECK(problems_of(*gate) == J("[]")); }
    CHECK(chained() == size + 1);
    CHECK(store_check().at("ok") == true);
  }

  TEST_CASE_FIXTURE(Queue, "a record that is dropped from the queue shows in doctor and verify") {
    gate.reset();
    start_and_die(numbered(0));
    as_owner("DELETE FROM writgate_queue");
    reopen();
    SUBCASE("at once") {}
    SUBCASE("after later writes") {
      CHECK(told(pay(numbered(1))) == "execute small");
      reopen();
    }
    CHECK(store_check().at("ok") == false);
    CHECK_CONTAINS(store_check().at("detail").string(), "left the queue");
    CHECK_CONTAINS(json::canonical(problems_of(*gate)), "queue");
    std::string answer;
    error_of([&] { answer = told(submit(numbered(0))); });
    CHECK_FALSE(answer.starts_with("execute"));
  }

  TEST_CASE_FIXTURE(Queue, "a record that is altered in the queue never reaches the log") {
    gate.reset();
    const std::uint64_t size = chained();
    start_and_die(numbered(0));
    as_owner(
        "UPDATE writgate_queue SET content = set_bit(content, 400, 1 - get_bit(content, 400))");
    reopen();
    CHECK_CONTAINS(store_check().at("detail").string(), "was altered");
    CHECK(chained() == size);
  }
}

}  // namespace
}  // namespace wg::gate
