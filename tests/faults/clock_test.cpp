#include <algorithm>
#include <random>

#include "faults/trial.hpp"
#include "gate/requests.hpp"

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
  const gate::Verified verified = trial->verified(lone_refund(4));

  trial.jump(-10min);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "replayed");
  CHECK(gate::decide(*trial->gate, verified, lone_refund(4).facts()).kind == gate::Kind::busy);
  trial.jump(-kYear);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "rejected not_yet_valid");
  CHECK(trial->submit(lone_refund(2)).kind == gate::Kind::in_doubt);
  CHECK(told(trial->submit(lone_refund(5))) == "denied agent-rate");
  gate::resolve(*trial->gate, cut_short, true, "not paid", "tester");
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
  const auto supervisor = trial->new_key(gate::Role::approver, "kim", {"supervisor"});
  const std::string old_envelope = trial->envelope(lone_refund(1));
  trial->pay(lone_refund(1));
  const std::string running = trial->submit(lone_refund(2)).request;
  const std::string approved = trial->submit(lone_refund(3, "60")).request;
  trial->vote(*supervisor, approved);
  const gate::Verified verified = trial->verified(lone_refund(4));

  trial.jump(kYear);
  CHECK(gate::decide(*trial->gate, verified, lone_refund(4).facts()).kind == gate::Kind::busy);
  CHECK(told(trial->send(old_envelope, lone_refund(1))) == "rejected expired");
  CHECK(told(trial->submit(lone_refund(1))) == "replayed");
  CHECK(trial->submit(lone_refund(2)).kind == gate::Kind::in_doubt);
  CHECK(told(trial->resume(approved, lone_refund(3, "60"))) == "denied lapsed");

  trial.jump(-kYear);  // someone puts it right
  CHECK(trial->submit(lone_refund(2)).kind == gate::Kind::in_doubt);
  CHECK(told(trial->resume(approved, lone_refund(3, "60"))) == "denied lapsed");
  CHECK(trial->complete(running).state == "done");
  CHECK(told(trial->pay(lone_refund(4))) == "execute small");
  trial->require_log_verifies();
}

TEST_CASE("however the clock jumps, the log's times never fall and no window holds too much") {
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
  std::vector<Time> times;
  std::map<std::string, Time> counted;
  for (const gate::Record& record : trial->log()) {
    times.push_back(gate::time_at(record.body, "time"));
    const json::Value* state = record.body.find("state");
    if (state == nullptr) continue;
    if (*state == "failed") counted.erase(record.body.at("request").string());
    if (*state != "running") continue;
    counted[record.body.at("request").string()] = times.back();
    CHECK(std::count_if(counted.begin(), counted.end(),
                        [&](const auto& run) { return run.second > times.back() - 1h; }) <= 5);
  }
  CHECK(std::is_sorted(times.begin(), times.end()));
  const Tally tally = trial->audit();
  CHECK(tally.paid > 5);
  show_figure(
      fmt::format("clock jumps on {}: {}, {} payments", trial->store_name, jumps, tally.paid));
}

}  // namespace
}  // namespace wg::testing
