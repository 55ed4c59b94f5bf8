#include "audit/explain.hpp"

#include "audit/erase.hpp"
#include "audit/history.hpp"

using namespace wg;
using namespace wg::testing;

TEST_CASE("a story has who asked, on what grounds, who approved and what was done") {
  const History rig;
  const json::Value story = audit::explain(rig.ledger(), rig.approved);
  CHECK(story.at("status") == "done");
  CHECK(story.at("user") == J(R"({"id":"u-1","roles":["support"]})"));
  CHECK(story.at("agent") == "support-agent");
  CHECK(story.at("key") == rig.agent->public_key().kid());
  CHECK(story.at("policy") == "shop@1");
  CHECK(story.at("args").at("amount") == 80);
  CHECK(story.at("result") == J(R"({"payment":"pay_7"})"));

  const json::Value& timeline = story.at("timeline");
  CHECK(column(timeline, "outcome") == "needs_approval - execute -");
  CHECK(column(timeline, "approver") == "- boss - -");
  const json::Value& asked = timeline.array().at(0);
  CHECK(asked.at("facts") == Refund{.order = "ord_3"}.facts());
  CHECK(column(asked.at("reasons"), "rule") == "large order-large");
  CHECK(column(asked.at("totals"), "total") == "0 0 0 0 42 1");
  CHECK(asked.at("again").at("answer") == "approval");
}

TEST_CASE("every request is decided again, under the policy of its day, with the same answer") {
  const History rig;
  rig.activate(shop_policy({{"version: 1", "version: 3"}, {"> 200", "> 1"}}));
  for (const records::Record& record : rig.log()) {
    const json::Value* request = record.members.find("request");
    if (request == nullptr) continue;
    const json::Value story = audit::explain(rig.ledger(), request->string());
    CHECK(story.at("ok") == true);
    CHECK(story.at("timeline").array().at(0).at("again").at("same") == true);
  }
  CHECK_CONTAINS(error_of([&] { audit::explain(rig.ledger(), "req_" + std::string(32, '0')); }),
                 "has no request");
}

TEST_CASE("evidence that gives another answer is said to") {
  History rig;
  forge(rig, [&](records::Record& record) {
    if (record.evidence && record.evidence->find("facts") != nullptr) {
      record.evidence->object().set("facts", Refund{.status = "cancelled"}.facts());
    }
  });
  const json::Value story = audit::explain(rig.ledger(), rig.paid);
  CHECK(story.at("ok") == false);
  const json::Value& again = story.at("timeline").array().at(0).at("again");
  CHECK(column(again.at("reasons"), "rule") == "not-refundable");
}

TEST_CASE("only an erasure record makes evidence erased") {
  History rig;
  audit::erase(rig.ledger(), {.name = "of-ord_2", .by = "tester"});
  Contents contents(rig);
  store::Entry& entry = contents.entries[rig.find({rig.paid})];
  entry.evidence = entry.labels = "";
  contents.put_back(rig);

  const json::Value erased = audit::explain(rig.ledger(), rig.failed);
  CHECK(erased.at("ok") == true);
  CHECK(column(erased.at("timeline"), "erased") == "true true");
  const json::Value deleted = audit::explain(rig.ledger(), rig.paid);
  CHECK(deleted.at("ok") == false);
  CHECK(column(deleted.at("timeline"), "erased") == "- -");
  CHECK(column(deleted.at("timeline"), "tampered") == "true -");
}
