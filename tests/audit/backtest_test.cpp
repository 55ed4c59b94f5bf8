#include "audit/backtest.hpp"

#include "audit/erase.hpp"
#include "audit/history.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

json::Value tried(const Rig& rig, const std::string& text, const audit::Period& period = {},
                  std::size_t limit = 100) {
  return audit::backtest(rig.ledger(), *policy::load(text, "candidate"), period, limit);
}

Refund numbered(int n, std::string amount = "40") {
  return {fmt::format("id-{}", n), std::move(amount), fmt::format("ord_{}", n)};
}

std::string day_limit(std::string_view max) { return shop_policy({{"5000", max}}); }

}  // namespace

TEST_CASE("a backtest lists the decisions that a rule would change, and changes nothing") {
  const History rig;
  const std::string before = exported(rig, true);
  CHECK(tried(rig, shop_policy()).at("changed") == 0);

  const std::string candidate = shop_policy({{"> 200", "> 66"}});
  const json::Value report = tried(rig, candidate);
  CHECK(column(report.at("changes"), "request") == rig.approved + " " + rig.declined);
  CHECK(column(report.at("changes").array().at(0).at("reasons"), "rule") == "above-ceiling");
  CHECK(report.at("summary") ==
        J(R"([{"capability":"propose_refund","count":2,"was":"approval","would":"deny"}])"));
  CHECK(tried(rig, candidate, {}, 1).at("changes").array().size() == 1);
  CHECK(exported(rig, true) == before);
}

TEST_CASE("a candidate's limits count what it would have let through") {
  const Rig rig;
  rig.pay(numbered(1));
  rig.complete(rig.submit(numbered(2)).request, true);
  rig.pay(numbered(3));
  rig.clock->advance(1h);
  const Time later = rig.clock->now();
  rig.pay(numbered(4));
  rig.pay(numbered(5, "20"));
  rig.clock->advance(23h);
  rig.pay(numbered(6));
  // The failed refund and the fourth take nothing, and the window has moved on for the sixth.
  CHECK(column(tried(rig, day_limit("100")).at("changes"), "resource") == "orders/ord_4");

  const json::Value recent = tried(rig, day_limit("100"), {.since = later});
  CHECK(recent.at("decisions") == 3);
  CHECK(column(recent.at("changes"), "resource") == "orders/ord_4");

  audit::erase(rig.ledger(), {.of = audit::Erasure::Of::before, .before = later, .by = "tester"});
  const json::Value after_erasure = tried(rig, day_limit("100"));
  CHECK(after_erasure.at("erased") == 3);
  CHECK(column(after_erasure.at("changes"), "resource") == "orders/ord_4");
}

TEST_CASE("a looser limit lets denied requests through until it too is spent") {
  const Rig rig(day_limit("50"));
  for (int n = 1; n <= 4; ++n) rig.pay(numbered(n));
  const json::Value changes = tried(rig, day_limit("120")).at("changes");
  CHECK(column(changes, "resource") == "orders/ord_2 orders/ord_3");
  CHECK(column(changes, "would") == "allow allow");
}

TEST_CASE("an approved request that a limit held up still counts when it runs") {
  const Rig rig(day_limit("100"));
  const auto boss = rig.new_key(records::Role::approver, "boss", {"supervisor"});
  const Refund large = numbered(1, "80");
  const std::string request = rig.submit(large).request;
  rig.vote(*boss, request);
  const std::string other = rig.submit(numbered(2)).request;
  CHECK(told(rig.resume(request, large)) == "denied agent-day");
  rig.complete(other, true);
  CHECK(rig.resume(request, large).kind == records::Kind::execute);
  CHECK(told(rig.submit(numbered(3))) == "denied agent-day");
  CHECK(tried(rig, day_limit("100")).at("changed") == 0);
}

TEST_CASE("a candidate that needs facts which were not logged gives unknown") {
  const Rig rig;
  rig.pay({});
  const json::Value report = tried(
      rig, shop_policy(
               {{"paid: {type: number}", "paid: {type: number}\n            risk: {type: number}"},
                {"paid, refunded]", "paid, refunded, risk]"}}));
  CHECK(report.at("changed") == 0);
  CHECK(column(report.at("changes"), "would") == "unknown");
}
