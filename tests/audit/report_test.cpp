#include "audit/report.hpp"

#include "audit/history.hpp"
#include "audit/proofs.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

json::Value refunds_in(const Rig& rig, audit::ReportOptions options = {}) {
  options.capability = "propose_refund";
  return audit::report(*rig.gate, options).at("capabilities").array().at(0);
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

  const json::Value whole = audit::report(*rig.gate, {});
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
    rig.submit({.id = fmt::format("id-{}", ++n), .amount = amount});
  }
  CHECK(refunds_in(rig).at("would") == J(R"({"allow":3,"approval":2,"deny":1})"));
}

TEST_CASE("a request that needs two people waits until the second has answered") {
  const Rig rig(shop_policy({{"count: 1", "count: 2"}}));
  const std::string request = rig.submit({.amount = "80"}).request;
  for (const char* name : {"ann", "bob"}) {
    rig.clock->advance(10s);
    rig.vote(*rig.new_key(gate::Role::approver, name, {"supervisor"}), request);
  }
  CHECK(refunds_in(rig).at("approvals").at("approved") == 1);
  CHECK(refunds_in(rig).at("approvals").at("wait").at("median") == 20);
}

TEST_CASE("refusals that were logged in summary are counted") {
  const Rig rig;
  for (int i = 0; i < 105; ++i) rig.send("junk");
  audit::make_checkpoint(*rig.gate);
  CHECK(audit::report(*rig.gate, {}).at("summarised") == J(R"({"malformed":5})"));
  CHECK(finding(verified(rig)) == "ok");
}
