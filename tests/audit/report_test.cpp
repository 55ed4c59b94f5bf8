#include "audit/report.hpp"

#include "audit/erase.hpp"
#include "audit/history.hpp"
#include "requests/closures.hpp"
#include "requests/flood.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

json::Value refunds_in(const Rig& rig, audit::ReportOptions options = {}) {
  options.capability = "propose_refund";
  return audit::report(rig.ledger(), options).at("capabilities").array().at(0);
}

}  // namespace

TEST_CASE("a report counts outcomes, reasons, results, approvals and waits") {
  const History rig;
  const json::Value refunds = refunds_in(rig);
  CHECK(refunds.at("mode") == "auto");
  CHECK(refunds.at("decisions") == 14);
  CHECK(refunds.at("outcomes") ==
        J(R"({"denied":2,"execute":5,"needs_approval":5,"queued":1,"rejected":1})"));
  CHECK(refunds.at("reasons").array().at(0) ==
        J(R"({"code":"limit","count":8,"rule":"order-large"})"));
  CHECK(refunds.at("results") == J(R"({"conflicts":1,"done":4,"failed":1,"resolved":1})"));
  CHECK(refunds.at("approvals") == J(R"({"approved":2,"asked":5,"declined":1,"lapsed":1,
        "rate":0.667,"wait":{"max":90,"median":30,"p95":90}})"));

  const json::Value whole = audit::report(rig.ledger(), {});
  CHECK(column(whole.at("capabilities"), "decisions") == "14 0");
  CHECK(whole.at("other").at("reasons") == J(R"([{"code":"malformed","count":1}])"));
}

TEST_CASE("a report keeps to its period, and counts in steps") {
  const History rig;
  CHECK(refunds_in(rig, {.period = {.since = rig.clock->now()}}).at("decisions") == 4);
  const json::Value series = refunds_in(rig, {.step = 24h}).at("series");
  CHECK(column(series, "time") == "2027-01-04T00:00:00.000000Z 2027-01-05T00:00:00.000000Z");
  CHECK(series.array().at(1).at("outcomes") == J(R"({"execute":1,"needs_approval":2,"queued":1})"));
}

TEST_CASE("a read_only capability's report says what it would have done") {
  const Rig rig(shop_policy({{"mode: auto", "mode: read_only"}}));
  int n = 0;
  for (const char* amount : {"1", "2", "3", "60", "70", "500"}) {
    ++n;
    rig.submit({fmt::format("id-{}", n), amount, fmt::format("ord_{}", n)});
  }
  CHECK(refunds_in(rig).at("would") == J(R"({"allow":3,"approval":2,"deny":1})"));
}

TEST_CASE("a request that needs two people waits until the second has answered") {
  const Rig rig(shop_policy({{"count: 1", "count: 2"}}));
  const std::string request = rig.submit({.amount = "80"}).request;
  for (const char* name : {"ann", "bob"}) {
    rig.clock->advance(10s);
    rig.vote(*rig.new_key(records::Role::approver, name, {"supervisor"}), request);
  }
  CHECK(refunds_in(rig).at("approvals").at("approved") == 1);
  CHECK(refunds_in(rig).at("approvals").at("wait").at("median") == 20);
}

TEST_CASE("refusals that were logged in summary are counted") {
  const Rig rig;
  for (int i = 0; i < 105; ++i) rig.send("junk");
  requests::record_summaries(rig.ledger());
  CHECK(audit::report(rig.ledger(), {}).at("summarised") == J(R"({"malformed":5})"));
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("a trial keeps running totals, and counts a request that is sent again once") {
  const Rig rig(shop_policy({{"mode: auto", "mode: read_only"}, {"max: 5000", "max: 100"}}));
  for (int n = 1; n <= 5; ++n)
    rig.submit({fmt::format("id-{}", n), "45", fmt::format("ord_{}", n)});
  rig.clock->advance(1s);
  rig.submit({"id-5", "45", "ord_5"});
  CHECK(refunds_in(rig).at("would") == J(R"({"allow":2,"approval":0,"deny":3})"));
}

TEST_CASE("an observed capability's report gives what limits can be set from") {
  const Rig rig(shop_policy({{"mode: auto", "mode: observe"}}));
  int n = 0;
  for (const auto& day : {std::vector{"10", "20", "120"}, {"5.5"}, {"30", "900"}}) {
    for (const char* amount : day) {
      ++n;
      rig.pay({fmt::format("id-{}", n), amount, fmt::format("ord_{}", n)});
    }
    rig.clock->advance(24h);
  }
  rig.complete(rig.submit({"failed", "7", "ord_20"}).request, true);
  audit::erase(rig.ledger(), {.name = "of-ord_6", .by = "tester"});

  const json::Value refunds = refunds_in(rig);
  CHECK(refunds.at("mode") == "observe");
  CHECK(refunds.at("would") == J(R"({"allow":5,"approval":1,"deny":1})"));
  CHECK(refunds.at("requests") == J(R"({"done":6,"failed":1})"));
  const auto amount = [&](std::string_view limit) {
    for (const json::Value& item : refunds.at("amounts").array()) {
      if (item.at("limits").array().at(0) == limit) return item;
    }
    return json::Value();
  };
  CHECK(amount("agent-day") == J(R"({"sum":"args.amount","per":["agent"],"limits":["agent-day"],
        "requests":6,"total":1085.5,"request":{"median":20,"p95":900,"max":900},
        "day":{"median":150,"p95":930,"max":930}})"));
  CHECK(amount("agent-rate").at("day") == J(R"({"median":2,"p95":3,"max":3})"));
  CHECK(amount("order-ceiling").at("day").at("max") == 900);
}

TEST_CASE("each request is counted once, by how it ended") {
  const Rig rig;
  const auto boss = rig.new_key(records::Role::approver, "boss", {"supervisor"});
  const Refund approved{"approved", "80", "ord_1"};
  const std::string request = rig.submit(approved).request;
  rig.vote(*boss, request);
  rig.complete(rig.resume(request, approved).request);
  rig.vote(*boss, rig.submit({"declined", "80", "ord_2"}).request, false);
  requests::cancel(rig.ledger(), rig.submit({"cancelled", "80", "ord_3"}).request, "no", "tester");
  rig.submit({"lapsed", "80", "ord_4"});
  rig.submit({"doubt", "1", "ord_5"});
  rig.submit({"denied", "500", "ord_6"});
  rig.clock->advance(25h);
  const json::Value wanted =
      J(R"({"cancelled":1,"declined":1,"denied":1,"done":1,"in_doubt":1,"lapsed":1})");
  CHECK(refunds_in(rig).at("requests") == wanted);
  requests::record_lapses(rig.ledger());
  CHECK(refunds_in(rig).at("requests") == wanted);
  CHECK(column(refunds_in(rig).at("amounts"), "total") == "80 1 80 80");
}

TEST_CASE("a tenant's report has its own requests alone, erased or not") {
  const Rig rig(shop_policy({{"version: 1", "version: 1\ntenants: true"}}));
  rig.pay({.amount = "5", .user = {"u-1", {"support"}, "acme"}});
  rig.pay({.amount = "7", .user = {"u-1", {"support"}, "zeta"}});
  const json::Value before = refunds_in(rig, {.tenant = "acme"});
  CHECK(before.at("decisions") == 1);
  CHECK(column(before.at("amounts"), "total") == "5 1 5 5");
  audit::erase(rig.ledger(), {.name = "of-ord_1", .tenant = "acme", .by = "tester"});
  CHECK(refunds_in(rig, {.tenant = "acme"}) == before);
}

TEST_CASE("a report says how full each agent's limits are now, whatever its period") {
  const Rig rig;
  rig.pay({.id = "a", .amount = "10.5", .order = "ord_1"});
  rig.clock->advance(2h);
  rig.pay({.id = "b", .amount = "20", .order = "ord_2"});
  rig.ledger().catch_up();
  CHECK(refunds_in(rig, {.period = {.since = rig.clock->now() + 1h}}).at("limits_now") == J(R"([
    {"limit":"agent-day","window":"1d","max":5000,"agents":[{"agent":"support-agent","total":30.5}]},
    {"limit":"agent-rate","window":"1h","max":600,"agents":[{"agent":"support-agent","total":1}]}])"));
}
