#include <algorithm>

#include "admin/brake.hpp"
#include "admin/policies.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;

// 100 EUR an agent in any hour.
std::string hourly_policy(std::string_view version = "version: 1") {
  return shop_policy({{"max: 5000, window: 24h", "max: 100, window: 1h"}, {"version: 1", version}});
}

Refund on_order(int order, std::string amount) {
  return {.id = std::to_string(order),
          .amount = std::move(amount),
          .order = fmt::format("ord_{}", order)};
}

TEST_CASE("small refunds on one order are stopped by their total, though the facts lag") {
  const Rig rig;
  std::vector<std::string> answers;
  for (int i = 0; i < 8; ++i) {
    answers.push_back(told(rig.pay({.id = std::to_string(i), .amount = "20"})));
    rig.clock->advance(11min);
  }
  CHECK(std::count(answers.begin(), answers.end(), "execute small") == 2);
  CHECK(answers[2] == "needs_approval order-large");
}

TEST_CASE("a window slides exactly, and a limit is exceeded only above its maximum") {
  const Rig rig(hourly_policy());
  rig.pay(on_order(1, "40"));
  rig.clock->advance(30min);
  rig.pay(on_order(2, "40"));
  CHECK(told(rig.pay(on_order(3, "20.01"))) == "denied agent-day");
  CHECK(told(rig.pay(on_order(4, "20"))) == "execute small");
  rig.clock->advance(30min - 1us);
  CHECK(told(rig.pay(on_order(5, "0.01"))) == "denied agent-day");
  rig.clock->advance(1us);
  CHECK(told(rig.pay(on_order(6, "40"))) == "execute small");
}

TEST_CASE("a running write counts, and a failed one is given back") {
  const Rig rig(hourly_policy());
  const std::string first = rig.submit(on_order(1, "45")).request;
  rig.submit(on_order(2, "45"));
  CHECK(told(rig.submit(on_order(3, "45"))) == "denied agent-day");
  rig.complete(first, true);
  CHECK(told(rig.submit(on_order(4, "45"))) == "execute small");
}

TEST_CASE("counts last across restarts, versions and a clock that goes back") {
  Rig rig(hourly_policy());
  rig.pay(on_order(1, "45"));
  rig.clock->advance(-2h);
  rig.pay(on_order(2, "45"));
  rig.reopen();
  rig.activate(hourly_policy("version: 2"));
  rig.clock->advance(2h + 59min);
  CHECK(told(rig.pay(on_order(3, "45"))) == "denied agent-day");
}

TEST_CASE("a longer window sees what a shorter one had let go") {
  const Rig rig(hourly_policy());
  rig.pay(on_order(1, "45"));
  rig.pay(on_order(2, "45"));
  rig.clock->advance(2h);
  rig.activate(shop_policy({{"max: 5000", "max: 100"}, {"version: 1", "version: 2"}}));
  CHECK(told(rig.pay(on_order(3, "45"))) == "denied agent-day");
}

}  // namespace
}  // namespace wg::gate
