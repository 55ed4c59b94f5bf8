#include <thread>
#include <writgate/writgate.hpp>

#include "base/file.hpp"
#include "support/testing.hpp"

namespace writgate {
namespace {

using Kind = Outcome::Kind;

// A real gate with the refund policy, whose writes have one second to end.
struct Shop {
  Shop() {
    std::string policy = wg::testing::project_file("tests/support/shop.yaml");
    gate.activate_policy(policy.insert(policy.find("same_when"), "lease: 1s\n    "));
    gate.call(writgate_gate_key_add,
              Object{{"key", agent.public_jwk()}, {"role", "agent"}, {"name", "support-agent"}});
  }

  [[nodiscard]] std::string sign(const char* capability, const Object& args) const {
    Object claims{{"iss", "support-agent"},
                  {"sub", "u-1"},
                  {"aud", "shop"},
                  {"policy", "shop"},
                  {"capability", capability},
                  {"resource", "orders/ord_1"},
                  {"args", args}};
    if (writ) claims.set("writ", *writ);
    return agent.sign_request(claims);
  }
  [[nodiscard]] std::string refund(const char* amount) const {
    return sign("propose_refund", {{"order_id", "ord_1"},
                                   {"amount", Decimal::parse(amount)},
                                   {"currency", "EUR"},
                                   {"reason", "worn"}});
  }
  Outcome send(const std::string& envelope) { return gate.guard(envelope, user, {refunds}); }

  static Object facts(const Request& /*request*/) {
    return {{"order", Object{{"customer", "c-1"},
                             {"status", "paid"},
                             {"country", "FR"},
                             {"currency", "EUR"},
                             {"paid", 149},
                             {"refunded", 0}}}};
  }

  wg::TemporaryFolder folder;
  Gate gate = Gate::create(folder / "gate", Object{{"audience", "shop"}});
  Key agent = Key::generate(folder / "agent.pem");
  std::optional<std::string> writ;
  User user{"u-1", {"support"}};
  std::vector<std::int64_t> paid;
  Handler refunds{"propose_refund", facts, [this](const Decision& decision) {
                    paid.push_back(decision.args()["amount"].decimal().to_units(2));
                    return Object{{"payment", paid.size()}};
                  }};
};

TEST_CASE_FIXTURE(Shop, "guard writes once, and replays the result") {
  const std::string envelope = refund("19.99");
  const Outcome first = send(envelope);
  CHECK(first.state() == State::done);
  CHECK(first.http_status() == 200);
  CHECK(first.result().value()["payment"].integer() == 1);
  const Outcome second = send(envelope);
  CHECK(second.kind() == Kind::replayed);
  CHECK(second.receipt().value() == first.receipt().value());
  CHECK(paid == std::vector<std::int64_t>{1999});
}

TEST_CASE_FIXTURE(Shop, "guard writes on no other outcome") {
  CHECK(send("not an envelope").kind() == Kind::rejected);
  CHECK(send(refund("300")).kind() == Kind::denied);
  CHECK(send(refund("60")).kind() == Kind::needs_approval);
  CHECK(gate.guard(refund("1"), std::nullopt, {refunds}).kind() == Kind::rejected);
  CHECK(gate.guard(refund("2"), User("u-1", {}), {refunds}).kind() == Kind::denied);
  CHECK(send(sign("read_order", {{"order_id", "ord_1"}})).reasons().at(0).code == "refused");
  CHECK(paid.empty());
}

TEST_CASE_FIXTURE(Shop, "facts can refuse, and any other exception leaves the request untouched") {
  refunds.facts = [](const Request&) -> Object { throw Refuse("There is no such order."); };
  CHECK(send(refund("1")).reasons().at(0).message == "There is no such order.");

  const std::string envelope = refund("2");
  refunds.facts = [](const Request&) -> Object { throw NothingHappened("the database is down"); };
  CHECK_THROWS_AS(send(envelope), NothingHappened);
  refunds.facts = nullptr;
  CHECK_THROWS_AS(send(envelope), Error);
  refunds.facts = facts;
  CHECK(send(envelope).state() == State::done);
  CHECK(paid == std::vector<std::int64_t>{200});
}

TEST_CASE_FIXTURE(Shop, "an exception from the write leaves it in doubt") {
  const Handler working = refunds;
  // Not even a Refuse says that nothing happened.
  refunds.run = [](const Decision&) -> Json { throw Refuse("timed out"); };
  const std::string envelope = refund("5");
  CHECK_THROWS_WITH(send(envelope), "timed out");
  refunds = working;
  for (int tries = 0; tries < 100 && send(envelope).kind() == Kind::busy; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  CHECK(send(envelope).kind() == Kind::in_doubt);
  CHECK(paid.empty());
}

TEST_CASE_FIXTURE(Shop, "NothingHappened fails the write, and frees its share of the limits") {
  const Handler working = refunds;
  refunds.run = [](const Decision&) -> Json { throw NothingHappened("The card was declined."); };
  const Outcome failed = send(refund("40"));
  CHECK(failed.state() == State::failed);
  CHECK(failed.result().value()["error"].string() == "The card was declined.");
  refunds.run = nullptr;
  CHECK(send(refund("40")).state() == State::failed);
  refunds = working;
  CHECK(send(refund("40")).state() == State::done);
}

TEST_CASE_FIXTURE(Shop, "a write whose result cannot be kept is still recorded") {
  refunds.run = [](const Decision&) { return "caf\xe9"; };
  const Outcome garbled = send(refund("5"));
  CHECK(garbled.state() == State::done);
  CHECK(garbled.result().value().string() == "caf\xef\xbf\xbd");
  refunds.run = [](const Decision&) { return std::string(std::size_t{9} << 20, 'x'); };
  CHECK(send(refund("6")).state() == State::done);
}

TEST_CASE_FIXTURE(Shop, "a read gives its result, and no receipt") {
  const Handler reads{"read_order", nullptr, [](const Decision&) { return Object{{"paid", 149}}; }};
  const Outcome reply =
      gate.guard(sign("read_order", {{"order_id", "ord_1"}}), user, {refunds, reads});
  CHECK(reply.state() == State::done);
  CHECK(reply.result().value()["paid"].integer() == 149);
  CHECK(reply.http_status() == 200);
  CHECK(!reply.receipt());
}

TEST_CASE_FIXTURE(Shop, "guard_resumed writes once a person has approved") {
  const Key boss = Key::generate(folder / "boss.pem");
  gate.call(writgate_gate_key_add, Object{{"key", boss.public_jwk()},
                                          {"role", "approver"},
                                          {"name", "sam"},
                                          {"roles", Array{"supervisor"}}});
  const Outcome waiting = send(refund("60"));
  CHECK(waiting.deadline().value() > std::chrono::system_clock::now() + std::chrono::hours(23));
  CHECK(gate.guard_resumed(waiting.request(), user, {refunds}).kind() == Kind::needs_approval);
  const Value terms =
      gate.call(writgate_gate_review, Object{{"request", waiting.request()}})["terms"];
  gate.call(writgate_gate_vote, boss.sign_vote(Object{{"terms", terms}, {"decision", "approve"}}));
  CHECK(gate.guard_resumed(waiting.request(), user, {refunds}).state() == State::done);
  CHECK(paid == std::vector<std::int64_t>{6000});
}

TEST_CASE_FIXTURE(Shop, "a helper spends only its part of a writ") {
  const Key front = Key::generate(folder / "front.pem");
  gate.call(writgate_gate_key_add,
            Object{{"key", front.public_jwk()}, {"role", "issuer"}, {"name", "chat"}});
  const auto refunds_of = [](int uses) {
    return Object{{"propose_refund", Object{{"uses", uses}}}};
  };
  const std::string whole = front.issue_writ(Object{
      {"audience", "shop"}, {"agent", "support-agent"}, {"user", "u-1"}, {"grant", refunds_of(2)}});

  Key helper = Key::generate(folder / "helper.pem");
  writ = agent.narrow_writ(
      Object{{"writ", whole}, {"to", helper.public_jwk()}, {"grant", refunds_of(1)}});
  agent = std::move(helper);
  CHECK(send(refund("1")).state() == State::done);
  CHECK(send(refund("2")).reasons().at(0).code == "writ");
  CHECK(paid == std::vector<std::int64_t>{100});
}

TEST_CASE_FIXTURE(Shop, "the steps can be taken one by one") {
  const Request request = gate.verify(refund("5"), user).request.value();
  CHECK(request.effect() == Effect::write);
  CHECK(request.user().value().json() == user.json());
  const Decision decision = gate.decide(request, facts(request));
  REQUIRE(decision.execute());
  CHECK(decision.request() == request.name());
  CHECK(gate.complete(decision.request(), State::done, "{}").result().value().string() == "{}");

  const Decision denial =
      gate.decide(gate.verify(refund("300"), user).request.value(), facts(request));
  CHECK(!denial.execute());
  CHECK_THROWS_AS((void)denial.args(), Error);
}

TEST_CASE_FIXTURE(Shop, "answers and arguments outlive their call") {
  std::vector<std::string> owners;
  for (const auto& key : gate.call(writgate_gate_key_list)["keys"]) {
    owners.push_back(key["owner"].string());
  }
  CHECK(std::ranges::count(owners, "support-agent") == 1);
  const Value args = gate.verify(refund("5"), user).request.value().args();
  gate = Gate::open(folder / "gate");
  CHECK(args["reason"].string() == "worn");
}

}  // namespace
}  // namespace writgate
