#include <algorithm>
#include <random>

#include "faults/trial.hpp"

namespace wg::testing {
namespace {

using namespace std::chrono_literals;

constexpr Duration kYear = 8760h;

Refund lone_refund(int number, const char* amount = "1") {
  return {.id = fmt::format("lone-{}", number),
          .amount = amount,
          .order = fmt::format("ord_{}", 900000 + number)};
}

void allow_three_an_hour(TimedTrial& trial) {
  trial->activate(shop_policy({{"version: 1", "version: 2"}, {"max: 600,", "max: 3,"}}), true);
}

TEST_CASE("a clock that jumps back reopens no id, window or doubt, and stale facts are refused") {
  TimedTrial trial;
  allow_three_an_hour(trial);
  const std::string old_envelope = trial->envelope(lone_refund(1));
  trial->pay(lone_refund(1));
  const std::string cut_short = trial->submit(lone_refund(2)).request;
  trial.jump(10min);
  trial->pay(lone_refund(3));
  const requests::Verified verified = trial->verified(lone_refund(4));
  trial->ledger().catch_up();  // a decision sets the gate's time once it is chained

  trial.jump(-10min);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "replayed");
  CHECK(trial->gate->decide(verified, lone_refund(4).facts()).kind == records::Kind::busy);
  trial.jump(-kYear);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "rejected not_yet_valid");
  CHECK(trial->submit(lone_refund(2)).kind == records::Kind::in_doubt);
  CHECK(told(trial->submit(lone_refund(5))) == "denied agent-rate");
  requests::resolve(trial->gate->ledger(), cut_short, requests::Ending::failed, "not paid",
                    "tester");
  CHECK(told(trial->pay(lone_refund(6))) == "execute small");

  // The store's clock stands still until the machine's has caught up.
  trial.jump(2h);
  CHECK(told(trial->submit(lone_refund(7))) == "denied agent-rate");
  trial.jump(kYear);
  CHECK(told(trial->pay(lone_refund(8))) == "execute small");
  trial->require_log_verifies();
}

TEST_CASE("a clock that jumps ahead runs nothing again, and honours no approval that has lapsed") {
  TimedTrial trial;
  const auto supervisor = trial->new_key(records::Role::approver, "kim", {"supervisor"});
  const std::string old_envelope = trial->envelope(lone_refund(1));
  trial->pay(lone_refund(1));
  const std::string running = trial->submit(lone_refund(2)).request;
  const std::string approved = trial->submit(lone_refund(3, "60")).request;
  trial->vote(*supervisor, approved);
  const requests::Verified verified = trial->verified(lone_refund(4));

  trial.jump(kYear);
  CHECK(trial->gate->decide(verified, lone_refund(4).facts()).kind == records::Kind::busy);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "rejected expired");
  CHECK(told(trial->submit(lone_refund(1))) == "replayed");
  CHECK(trial->submit(lone_refund(2)).kind == records::Kind::in_doubt);
  CHECK(told(trial->resume(approved, lone_refund(3, "60"))) == "denied lapsed");

  // Someone puts it right. Nothing was decided meanwhile, so the lease has not run out after all.
  trial.jump(-kYear);
  CHECK(trial->submit(lone_refund(2)).kind == records::Kind::busy);
  CHECK(told(trial->resume(approved, lone_refund(3, "60"))) == "denied lapsed");
  CHECK(trial->complete(running).state == "done");
  CHECK(told(trial->pay(lone_refund(4))) == "execute small");
  trial->require_log_verifies();
}

TEST_CASE("however the clock jumps, no window holds too much") {
  TimedTrial trial;
  trial->activate(
      shop_policy({{"version: 1", "version: 2"},
                   {"max: 100, window: 30d, over: approval", "max: 120, window: forever"},
                   {"max: 600,", "max: 5,"}}),
      true);
  std::mt19937_64 random(seed());
  const int jumps = extent(25, 500);
  for (int jump = 0, number = 0; jump < jumps; ++jump, number += 2) {
    const std::int64_t reach = random() % 4 == 0 ? 60 : 3 * 3600;
    trial.jump(std::chrono::seconds(static_cast<std::int64_t>(random() % reach) - reach * 2 / 5));
    for (int i = 0; i < 4; ++i) trial->attempt(number + static_cast<int>(random() % 6));
  }
  Time latest;  // of any decision so far, which is the gate's own time
  std::map<Tag, Time> counted;
  for (const records::Record& record : trial->log()) {
    if (record.state == records::State::failed) counted.erase(record.request.value());
    if (!record.state || !record.is<records::Decision>()) continue;
    // Hosts of a shared store learn of that time a moment late.
    if (trial->store_name == "SQLite") CHECK(record.time >= latest);
    latest = std::max(latest, record.time);
    if (record.state != records::State::running) continue;
    counted[record.request.value()] = latest;
    CHECK(std::count_if(counted.begin(), counted.end(),
                        [&](const auto& run) { return run.second > latest - 1h; }) <= 5);
  }
  const Tally tally = trial->audit();
  CHECK(tally.paid > 5);
  show_figure(
      fmt::format("clock jumps on {}: {}, {} payments", trial->store_name, jumps, tally.paid));
}

}  // namespace
}  // namespace wg::testing
