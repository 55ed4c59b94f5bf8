// The order of checks: each step's reason code, and that a rejection leaves the id free.
#include <rapidcheck.h>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "json/canonical.hpp"
#include "json/pointer.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;

std::string with_claim(const Rig& rig, std::string_view path, json::Value value,
                       const Refund& refund = {}) {
  json::Value claims = rig.claims(refund);
  json::set_at(claims, path, std::move(value));
  return rig.sign(claims);
}

TEST_CASE("a small refund executes, with the gate's arguments and a deadline") {
  const Rig rig;
  const Outcome outcome = rig.submit({});
  CHECK(told(outcome) == "execute small");
  CHECK(*outcome.args == rig.claims({}).at("args"));
  CHECK(outcome.policy == "shop@1");
  CHECK(format_time(*outcome.deadline) == "2027-01-04T10:05:00.000000Z");
}

TEST_CASE("each rejection has its code and HTTP status, and leaves the id free") {
  const Rig rig;
  const std::int64_t now = unix_seconds(rig.clock->now());
  const auto dated = [&](std::int64_t issued) {
    json::Value claims = rig.claims({});
    claims.object().set("iat", issued);
    claims.object().set("exp", issued + 60);
    return rig.sign(claims);
  };
  const auto signed_by = [&](const crypto::Signer& key) {
    return envelope::sign(key, envelope::kRequestType, rig.claims({}));
  };
  const std::string honest = rig.envelope({});
  const std::string other = rig.envelope({.amount = "49"});
  json::Value userless = rig.claims({});
  userless.object().erase("sub");

  const std::vector<std::tuple<std::string, std::string, int>> cases{
      {"", "malformed", 400},
      {"a.b.c", "malformed", 400},
      {with_claim(rig, "/approved", true), "malformed", 400},
      {with_claim(rig, "/exp", now + 301), "malformed", 400},
      {rig.sign(userless), "malformed", 400},
      {envelope::sign(*rig.agent, envelope::kReceiptType, rig.claims({})), "malformed", 400},
      {std::string(envelope::kMaxSize + 1, 'a'), "too_large", 400},
      {signed_by(*crypto::generate_memory_key(crypto::Algorithm::es256)), "unknown_key", 401},
      {signed_by(*rig.new_key(Role::agent, "other-agent")), "unknown_key", 401},
      {signed_by(*rig.new_key(Role::executor, "support-agent")), "unknown_key", 401},
      {other.substr(0, other.rfind('.')) + honest.substr(honest.rfind('.')), "bad_signature", 401},
      {with_claim(rig, "/aud", "bank-api"), "wrong_audience", 401},
      {dated(now - 91), "expired", 401},
      {dated(now + 31), "not_yet_valid", 401},
      {with_claim(rig, "/sub", "u-2"), "user_mismatch", 401},
      {with_claim(rig, "/policy", "shop@2"), "policy_changed", 422},
      {with_claim(rig, "/policy", "lenient"), "policy_changed", 422},
  };
  for (const auto& item : cases) {
    const Outcome outcome = rig.send(std::get<0>(item));
    CHECK(told(outcome) == "rejected " + std::get<1>(item));
    CHECK(http_status(to_json(outcome)) == std::get<2>(item));
  }
  CHECK(told(std::get<Outcome>(verify(rig.ledger(), honest, std::nullopt))) ==
        "rejected user_mismatch");
  CHECK(told(rig.send(honest)) == "execute small");
}

TEST_CASE("an agent's clock may be ahead or behind by up to 30 s") {
  const Rig rig;
  int order = 0;
  for (const Duration offset : {Duration(2s), Duration(30s), Duration(-90s)}) {
    const Refund refund{.id = std::to_string(++order), .order = fmt::format("ord_{}", order)};
    rig.clock->advance(offset);
    const std::string envelope = rig.envelope(refund);
    rig.clock->advance(-offset);
    CHECK(told(rig.send(envelope, refund)) == "execute small");
  }
}

TEST_CASE("policy_changed names the active policy, and the same id then goes through") {
  const Rig rig;
  rig.activate(shop_policy({{"version: 1", "version: 2"}}));
  const Outcome outcome = rig.send(with_claim(rig, "/policy", "shop@1"));
  CHECK(told(outcome) == "rejected policy_changed");
  CHECK(outcome.policy == "shop@2");
  CHECK(told(rig.send(with_claim(rig, "/policy", "shop@2"))) == "execute small");
}

TEST_CASE("each denial before the rules has its code") {
  Rig rig;
  CHECK(told(rig.send(with_claim(rig, "/capability", "drop_table", {.id = "a"}))) ==
        "denied unknown_capability");
  CHECK(told(rig.submit({.id = "b", .user = {"u-1", {"intern"}}})) == "denied role_not_allowed");
  CHECK(told(rig.submit({.id = "c", .amount = "-5"})) == "denied invalid_args");
  CHECK(told(rig.submit({.id = "d", .amount = "1.005"})) == "denied invalid_args");
  CHECK(told(rig.send(with_claim(rig, "/args/approved", true, {.id = "e"}))) ==
        "denied invalid_args");
  CHECK(told(rig.send(with_claim(rig, "/resource", "orders/ord_2", {.id = "f"}))) ==
        "denied resource_mismatch");
  pause(rig.ledger(), "propose_refund", "tester");
  CHECK(told(rig.submit({.id = "g"})) == "denied paused");
  rig.agent = rig.new_key(Role::agent, "other-agent");
  CHECK(told(rig.send(with_claim(rig, "/iss", "other-agent"))) == "denied agent_not_allowed");
}

TEST_CASE("the rules ask a person from 50 EUR, and deny above 200") {
  const Rig rig;
  const auto ask = [&](const std::string& amount) {
    const std::string order = "ord_" + amount.substr(0, amount.find('.'));
    return rig.submit({.id = amount, .amount = amount, .order = order, .paid = "900"}).kind;
  };
  CHECK(ask("49.99") == Kind::execute);
  CHECK(ask("50") == Kind::needs_approval);
  CHECK(ask("200") == Kind::needs_approval);
  CHECK(ask("200.01") == Kind::denied);
}

TEST_CASE("the modes stage a rollout") {
  CHECK_CONTAINS(told(Rig(shop_policy({{"mode: auto", "mode: read_only"}})).submit({})), "denied");
  CHECK_CONTAINS(told(Rig(shop_policy({{"mode: auto", "mode: propose"}})).submit({})),
                 "needs_approval");
}

TEST_CASE("facts that break their schema are an error, and use up nothing") {
  const Rig rig;
  const std::size_t before = rig.log().size();
  CHECK_CONTAINS(error_of([&] { rig.gate->decide(rig.verified({}), json::Object()); }), "order");
  CHECK(rig.log().size() == before);
  CHECK(told(rig.submit({})) == "execute small");
}

TEST_CASE("a host's refusal is a logged denial") {
  const Rig rig;
  const Outcome outcome = refuse(rig.ledger(), rig.verified({}), "There is no such order.");
  CHECK(told(outcome) == "denied refused");
  CHECK(status(rig.ledger(), outcome.request).reasons.at(0).message == "There is no such order.");
  CHECK(rig.log().back().members.at("outcome") == json::Value("denied"));
}

TEST_CASE("the deciding transaction checks the key, the brake and the policy again") {
  const Rig rig;
  const Verified request = rig.verified({});
  const auto finish = [&] { return told(rig.gate->decide(request, Refund().facts())); };
  SUBCASE("revoked") {
    revoke_agent(rig.ledger(), "support-agent", "tester");
    CHECK(finish() == "rejected revoked_key");
  }
  SUBCASE("paused") {
    pause(rig.ledger(), "", "tester");
    CHECK(finish() == "denied paused");
  }
  SUBCASE("another policy") {
    rig.activate(shop_policy({{"version: 1", "version: 2"}}));
    CHECK(finish() == "busy");
  }
  SUBCASE("another gate") {
    CHECK_CONTAINS(error_of([&] { Rig().gate->decide(request, Refund().facts()); }),
                   "another gate");
  }
}

TEST_CASE("no change to an envelope gets through, or uses up its id") {
  const Rig rig;
  const std::string honest = rig.envelope({});
  CHECK(rc::check([&](std::size_t place, char byte, bool cut) {
    std::string changed = honest;
    place %= honest.size();
    cut ? changed.resize(place) : void(changed[place] = byte);
    RC_PRE(changed != honest);
    RC_ASSERT(rig.send(changed).kind == Kind::rejected);
  }));
  CHECK(told(rig.send(honest)) == "execute small");
}

}  // namespace
}  // namespace wg::gate
