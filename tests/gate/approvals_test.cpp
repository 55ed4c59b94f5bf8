#include "approvals/votes.hpp"

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "requests/closures.hpp"
#include "requests/listing.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace approvals;
using namespace admin;
using namespace requests;
using namespace testing;

// A refund of 120 EUR that waits, and a supervisor.
struct Waiting : Rig {
  explicit Waiting(const std::string& policy = shop_policy()) : Rig(policy) {}
  [[nodiscard]] Kind go_on() const { return resume(request, refund).kind; }
  [[nodiscard]] std::string vote_error(const crypto::Signer& key) const {
    return error_of([&] { vote(key, request); });
  }

  Refund refund{.amount = "120"};
  std::string request = submit(refund).request;
  std::unique_ptr<crypto::Signer> boss = new_key(Role::approver, "boss", {"supervisor"});
};

TEST_CASE("an approver is shown the arguments, facts, totals and reasons") {
  const Waiting rig;
  const json::Value shown = review(rig.ledger(), rig.request);
  CHECK(shown.at("args").at("amount") == json::Value(120));
  CHECK(shown.at("facts") == rig.refund.facts());
  CHECK(shown.at("user").at("id") == json::Value("u-1"));
  CHECK(shown.at("reasons").array().at(0).at("rule") == json::Value("large"));
  CHECK(
      shown.at("totals").array().at(0) ==
      J(R"({"limit": "order-paid", "total": 0, "amount": 120, "max": 149, "window": "forever"})"));
}

TEST_CASE("reviewing many gives what reviewing each does, less those that are refused or unknown") {
  Waiting rig;
  const std::string unknown = "req_" + std::string(32, '0');
  const std::vector<std::string> names{rig.request, unknown, rig.request};
  const json::Value one = json::Object{{rig.request, review(rig.ledger(), rig.request)}};
  CHECK(review_each(rig.ledger(), names).at("reviews") == one);
  const approvals::Approver outsider{"ann", {"gardener"}, ""};
  CHECK(review_each(rig.ledger(), names, outsider).at("reviews") == json::Object());
  CHECK(review_each(rig.ledger(), names, {}, "acme").at("reviews") == json::Object());
  CHECK_THROWS_AS(review_each(rig.ledger(), {"ord_1"}), Error);
}

TEST_CASE("an approved request runs once, when it is resumed or sent again") {
  const Waiting rig;
  CHECK(rig.go_on() == Kind::needs_approval);
  const std::string approval = rig.signed_vote(*rig.boss, rig.request);
  CHECK(review(rig.ledger(), submit_vote(rig.ledger(), approval)).at("ready").boolean());
  rig.clock->advance(2h);
  CHECK(status(rig.ledger(), rig.request).kind == Kind::needs_approval);
  SUBCASE("resumed") { CHECK(rig.go_on() == Kind::execute); }
  SUBCASE("sent again") { CHECK(rig.submit(rig.refund).kind == Kind::execute); }
  CHECK(rig.log().back().members.at("approvals").array().size() == 1);

  rig.complete(rig.request);
  CHECK_CONTAINS(error_of([&] { submit_vote(rig.ledger(), approval); }), "not waiting");
  CHECK(rig.go_on() == Kind::replayed);
}

TEST_CASE("asking again while it waits adds nothing to the log") {
  const Waiting rig;
  const std::size_t size = rig.log().size();
  rig.clock->advance(5s);
  CHECK(rig.submit(rig.refund).kind == Kind::needs_approval);
  CHECK(rig.log().size() == size);
}

TEST_CASE("an approval is for one request alone") {
  const Waiting rig;
  const Refund other{.id = "b", .amount = "130", .order = "ord_2"};
  const std::string other_request = rig.submit(other).request;
  Vote moved{review(rig.ledger(), rig.request).at("terms")};
  moved.terms.object().set("request", other_request);
  CHECK_CONTAINS(
      error_of([&] { submit_vote(rig.ledger(), sign_vote(*rig.boss, moved, rig.clock->now())); }),
      "other terms");
  rig.vote(*rig.boss, rig.request);
  CHECK(rig.resume(other_request, other).kind == Kind::needs_approval);
  CHECK(told(rig.submit({.amount = "140"})) == "rejected id_reused");
}

TEST_CASE("only a live approver with the role, who is not the requester, may vote") {
  const Waiting rig;
  CHECK_CONTAINS(rig.vote_error(*rig.agent), "not registered for an approver");
  CHECK_CONTAINS(rig.vote_error(*rig.new_key(Role::approver, "u-1", {"supervisor"})),
                 "another person");
  CHECK_CONTAINS(rig.vote_error(*rig.new_key(Role::approver, "clerk", {"support"})),
                 "none of the roles");
  const std::string real = rig.signed_vote(*rig.boss, rig.request);
  const std::string decline = rig.signed_vote(*rig.boss, rig.request, false);
  CHECK_CONTAINS(error_of([&] {
                   submit_vote(rig.ledger(), real.substr(0, real.rfind('.')) +
                                                 decline.substr(decline.rfind('.')));
                 }),
                 "signature");
  retire_key(rig.ledger(), rig.boss->public_key().kid(), "op");
  CHECK_CONTAINS(rig.vote_error(*rig.boss), "retired");
  CHECK(rig.go_on() == Kind::needs_approval);
}

TEST_CASE("a quorum counts people, not keys") {
  const Waiting rig(shop_policy({{"count: 1", "count: 2"}}));
  rig.vote(*rig.boss, rig.request);
  rig.vote(*rig.boss, rig.request);
  rig.vote(*rig.new_key(Role::approver, "boss", {"supervisor"}), rig.request);
  CHECK(rig.go_on() == Kind::needs_approval);
  rig.vote(*rig.new_key(Role::approver, "deputy", {"supervisor"}), rig.request);
  CHECK(rig.go_on() == Kind::execute);
}

TEST_CASE("a declined request is never decided again") {
  const Waiting rig;
  rig.vote(*rig.boss, rig.request, false);
  rig.clock->advance(48h);
  CHECK(told(rig.submit(rig.refund)) == "denied declined");
  CHECK(told(rig.resume(rig.request, rig.refund)) == "denied declined");
}

TEST_CASE("a request lapses, and its old approval is worth nothing when it is asked anew") {
  const Waiting rig;
  const std::string approval = rig.signed_vote(*rig.boss, rig.request);
  submit_vote(rig.ledger(), approval);
  rig.clock->advance(24h);
  CHECK(told(status(rig.ledger(), rig.request)) == "denied lapsed");
  CHECK_CONTAINS(error_of([&] { submit_vote(rig.ledger(), approval); }), "lapsed");
  SUBCASE("found by a worker") {
    CHECK(told(rig.resume(rig.request, rig.refund)) == "denied lapsed");
  }
  SUBCASE("found by housekeeping") { record_lapses(rig.ledger()); }
  CHECK(rig.log().back().members.at("state") == json::Value("denied"));

  rig.clock->advance(1s);
  CHECK(rig.submit(rig.refund).kind == Kind::needs_approval);
  CHECK_CONTAINS(error_of([&] { submit_vote(rig.ledger(), approval); }), "other terms");
  CHECK(rig.go_on() == Kind::needs_approval);
}

TEST_CASE("a new approval is needed when what was approved has changed") {
  Waiting rig;
  rig.vote(*rig.boss, rig.request);
  SUBCASE("a fact") { rig.refund.paid = "150"; }
  SUBCASE("the resource") { rig.pay({.id = "b", .amount = "5"}); }
  SUBCASE("the approver's key") {
    revoke_key(rig.ledger(), rig.boss->public_key().kid(), "op");
    rig.boss = rig.new_key(Role::approver, "boss", {"supervisor"});
  }
  CHECK(rig.go_on() == Kind::needs_approval);
  rig.vote(*rig.boss, rig.request);
  CHECK(rig.go_on() == Kind::execute);
}

TEST_CASE("a new approval is needed when there is a reason that was not shown") {
  const Rig rig;
  const auto boss = rig.new_key(Role::approver, "boss", {"supervisor"});
  const Refund refund{.amount = "60", .customer = "c"};
  const std::string request = rig.submit(refund).request;
  rig.vote(*boss, request);
  rig.pay({.id = "b", .amount = "45", .order = "ord_2", .customer = "c"});
  CHECK_CONTAINS(told(rig.resume(request, refund)),
                 "needs_approval large order-large customer-month");
}

TEST_CASE("an outdated request is listed to be resumed, and cannot be approved until it is") {
  const Waiting rig;
  rig.pay({.id = "b", .amount = "5"});
  CHECK_CONTAINS(rig.vote_error(*rig.boss), "out of date");
  CHECK(list_requests(rig.ledger(), {.state = "ready"}).at("requests").array().size() == 1);
}

TEST_CASE("an approval never overrides a deny") {
  const Waiting rig;
  rig.vote(*rig.boss, rig.request);
  CHECK(told(rig.resume(rig.request, {.amount = "120", .status = "cancelled"})) ==
        "denied not-refundable");
  CHECK(rig.go_on() == Kind::denied);
}

TEST_CASE("a pause or a limit that will clear denies for now, and leaves the approvals") {
  const Waiting rig(shop_policy({{"max: 5000, window: 24h", "max: 150, window: 1h"}}));
  rig.vote(*rig.boss, rig.request);
  pause(rig.ledger(), "", "op");
  CHECK(told(rig.resume(rig.request, rig.refund)) == "denied paused");
  unpause(rig.ledger(), "", false, "op");
  rig.pay({.id = "b", .order = "ord_2"});
  CHECK(told(rig.resume(rig.request, rig.refund)) == "denied agent-day");
  rig.clock->advance(1h);
  CHECK(rig.go_on() == Kind::execute);
}

TEST_CASE("retiring an agent's key leaves its waiting request valid, and revoking ends it") {
  const Waiting rig;
  rig.vote(*rig.boss, rig.request);
  const std::string kid = rig.agent->public_key().kid();
  SUBCASE("retired") {
    retire_key(rig.ledger(), kid, "op");
    CHECK(rig.go_on() == Kind::execute);
  }
  SUBCASE("revoked") {
    CHECK(revoke_key(rig.ledger(), kid, "op").at("closed") == json::Value(1));
    CHECK(told(rig.resume(rig.request, rig.refund)) == "rejected revoked_key");
    CHECK(told(status(rig.ledger(), rig.request)) == "denied revoked_key");
  }
  CHECK(told(rig.submit({.id = "b", .order = "ord_2"})) == "rejected revoked_key");
}

TEST_CASE("an agent has a cap on waiting requests, and a lapsed one makes room") {
  const Waiting rig(shop_policy({{"count: 1", "count: 1\n      max_waiting: 2"}}));
  rig.clock->advance(1h);
  CHECK(rig.submit({.id = "b", .amount = "61"}).kind == Kind::needs_approval);
  CHECK(told(rig.submit({.id = "c", .amount = "62"})) == "denied max_waiting");
  CHECK(told(rig.submit({.id = "d", .order = "ord_2"})) == "execute small");
  rig.ledger().catch_up();
  rig.clock->advance(23h);
  CHECK(rig.submit({.id = "c", .amount = "62"}).kind == Kind::needs_approval);
}

TEST_CASE("an approval service signs for a named person, and the log shows both") {
  const Waiting rig;
  const auto office = rig.new_key(Role::approval_service, "back-office", {"supervisor"});
  const auto send = [&](const crypto::Signer& key, std::string person, std::string role) {
    const Vote vote{review(rig.ledger(), rig.request).at("terms"),
                    true,
                    "Checked.",
                    std::move(person),
                    {std::move(role)}};
    return error_of([&] { submit_vote(rig.ledger(), sign_vote(key, vote, rig.clock->now())); });
  };
  CHECK_CONTAINS(send(*office, "", "supervisor"), "must name the person");
  CHECK_CONTAINS(send(*office, "u-1", "supervisor"), "another person");
  CHECK_CONTAINS(send(*office, "u-9", "admin"), "may not vouch");
  CHECK_CONTAINS(send(*rig.boss, "u-9", "supervisor"), "only an approval service");
  CHECK(send(*office, "u-9", "supervisor") == "no error");
  const Record record = rig.log().back();
  CHECK(record.members.at("service") == json::Value("back-office"));
  CHECK(record.evidence->at("approver") == json::Value("u-9"));
  CHECK(rig.go_on() == Kind::execute);
}

TEST_CASE("a listing from the last one's end gives only what is new") {
  const Waiting rig;
  const auto list = [&](const json::Value& from, std::size_t limit) {
    return list_requests(rig.ledger(),
                         {"waiting", {}, static_cast<std::uint64_t>(from.integer()), limit});
  };
  const json::Value first = list(0, 10);
  CHECK(first.at("requests").array().size() == 1);
  CHECK(list(first.at("next"), 10).at("requests").array().empty());
  const std::string second = rig.submit({.id = "b", .amount = "61"}).request;
  const std::string third = rig.submit({.id = "c", .amount = "62"}).request;
  const json::Value page = list(first.at("next"), 1);
  CHECK(page.at("more").boolean());
  CHECK(page.at("requests").array().at(0).at("request").string() == second);
  CHECK(list(page.at("next"), 1).at("requests").array().at(0).at("request").string() == third);
}

}  // namespace
}  // namespace wg::gate
