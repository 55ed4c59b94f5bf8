// Each write runs at most once.
#include <openssl/bn.h>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "json/canonical.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;

// The other valid ECDSA signature of the same bytes: (r, n - s).
std::string signature_twin(const std::string& envelope) {
  const auto dot = envelope.rfind('.');
  std::string signature = *from_base64url(envelope.substr(dot + 1));
  BIGNUM* order = nullptr;
  BN_hex2bn(&order, "FFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551");
  BIGNUM* s = BN_bin2bn(unsigned_data(signature) + 32, 32, nullptr);
  BN_sub(s, order, s);
  BN_bn2binpad(s, unsigned_buffer(signature) + 32, 32);
  BN_free(s);
  BN_free(order);
  return envelope.substr(0, dot + 1) + to_base64url(signature);
}

TEST_CASE("a repeat is busy while the first runs, then replayed, also after a restart") {
  Rig rig;
  const std::string envelope = rig.envelope({});
  const std::string request = rig.send(envelope).request;
  const Outcome busy = rig.send(envelope);
  CHECK(told(busy) == "busy");
  CHECK(busy.retry_after == 1);

  const Outcome done = rig.complete(request);
  rig.reopen();
  const Outcome again = rig.send(envelope);
  CHECK(told(again) == "replayed");
  CHECK(again.state == "done");
  CHECK(*again.result == J(R"({"payment": "pay_7"})"));
  CHECK(again.receipt == done.receipt);
  CHECK_FALSE(again.args);
}

TEST_CASE("one verified request executes once, however often it is decided") {
  const Rig rig;
  const Verified request = rig.verified({});
  CHECK(told(rig.gate->decide(request, Refund().facts())) == "execute small");
  CHECK(told(rig.gate->decide(request, Refund().facts())) == "busy");
}

TEST_CASE("it is the same request however it is signed") {
  Rig rig;
  const std::string first = rig.envelope({});
  const std::string request = rig.pay({}).request;
  CHECK(signature_twin(first) != first);
  CHECK(told(rig.send(signature_twin(first))) == "replayed");
  CHECK(told(rig.submit({.amount = "4.20e1"})) == "replayed");
  rig.clock->advance(24h * 400);
  rig.agent = rig.new_key(Role::agent, "support-agent");
  const Outcome rotated = rig.submit({});
  CHECK(told(rotated) == "replayed");
  CHECK(rotated.request == request);
}

TEST_CASE("an id is never forgotten, however many come after it") {
  const Rig rig;
  rig.pay({});
  for (int i = 2; i < 300; ++i) {
    REQUIRE(
        rig.pay({.id = std::to_string(i), .amount = "1", .order = fmt::format("ord_{}", i)}).kind ==
        Kind::execute);
  }
  CHECK(told(rig.submit({})) == "replayed");
}

TEST_CASE("an id cannot be used for another intent") {
  const Rig rig;
  rig.pay({});
  CHECK(told(rig.submit({.amount = "43"})) == "rejected id_reused");
  CHECK(told(rig.submit({})) == "replayed");
}

TEST_CASE("an id is replayed under the name that a later policy gives its resource") {
  const Rig rig;
  rig.pay({});
  rig.activate(
      shop_policy({{"orders/{order_id}", "order/{order_id}"}, {"version: 1", "version: 2"}}));
  rig.clock->advance(24h);
  const auto send = [&](const Refund& refund) {
    json::Value claims = rig.claims(refund);
    claims.object().set("resource", "order/ord_1");
    return told(rig.send(rig.sign(claims)));
  };
  CHECK(send({}) == "replayed");
  CHECK(send({.amount = "43"}) == "rejected id_reused");
}

TEST_CASE("a retry under a new id is a duplicate, even reworded, until the window passes") {
  const Rig rig;
  const Outcome first = rig.submit({.amount = "10"});
  const Outcome during = rig.submit({.id = "b", .amount = "10", .reason = "It came broken"});
  CHECK(told(during) == "denied duplicate");
  CHECK_CONTAINS(during.reasons[0].message, first.request);
  rig.complete(first.request);
  rig.clock->advance(10min - 1s);
  CHECK(told(rig.submit({.id = "c", .amount = "10"})) == "denied duplicate");
  CHECK(told(rig.pay({.id = "d", .amount = "11"})) == "execute small");
  rig.clock->advance(1s);
  CHECK(told(rig.submit({.id = "e", .amount = "10"})) == "execute small");
}

TEST_CASE("a waiting write has duplicates, and a failed one has none") {
  const Rig rig;
  rig.submit({.amount = "120"});
  CHECK(told(rig.submit({.id = "b", .amount = "120"})) == "denied duplicate");
  rig.complete(rig.submit({.id = "c"}).request, true);
  CHECK(rig.submit({.id = "c"}).state == "failed");
  CHECK(told(rig.submit({.id = "d"})) == "execute small");
}

TEST_CASE("a denied request is decided again only on a later envelope") {
  const Rig rig;
  const std::string envelope = rig.envelope({});
  const Outcome denied = rig.send(envelope, {.status = "pending"});
  CHECK(told(denied) == "denied not-refundable");
  rig.clock->advance(1s);
  CHECK(rig.send(envelope).reasons == denied.reasons);
  CHECK(told(rig.submit({})) == "execute small");
}

TEST_CASE("a read takes no hold, needs no completing, and runs again only on a later envelope") {
  const Rig rig;
  const auto read = [&] {
    json::Value claims = rig.claims({.id = "read"});
    claims.object().set("capability", "read_order");
    claims.object().set("args", J(R"({"order_id": "ord_1"})"));
    return rig.send(rig.sign(claims));
  };
  const Outcome first = read();
  CHECK(told(first) == "execute any-order");
  CHECK(told(read()) == "replayed");
  CHECK_CONTAINS(error_of([&] { rig.complete(first.request); }), "is a read");
  CHECK(told(rig.submit({})) == "execute small");
  rig.clock->advance(1s);
  CHECK(told(read()) == "execute any-order");
}

TEST_CASE("one write runs on a resource at a time, and waiting takes no hold") {
  const Rig rig;
  rig.submit({.id = "waits", .amount = "120"});
  const Outcome first = rig.submit({.amount = "10"});
  CHECK(told(first) == "execute small");
  CHECK(told(rig.submit({.id = "b", .amount = "11"})) == "busy");
  CHECK(told(rig.submit({.id = "c", .order = "ord_2"})) == "execute small");
  rig.complete(first.request);
  CHECK(told(rig.submit({.id = "b", .amount = "11"})) == "execute small");
}

TEST_CASE("facts are stale after another write, or after 30 s") {
  const Rig rig;
  const Verified early = rig.verified({.amount = "10"});
  SUBCASE("a write") { rig.pay({.id = "b", .amount = "11"}); }
  SUBCASE("time") { rig.clock->advance(30s); }
  SUBCASE("a clock that went back") { rig.clock->advance(-5s); }
  CHECK(told(rig.gate->decide(early, Refund().facts())) == "busy");
  CHECK(told(rig.submit({.amount = "10"})) == "execute small");
}

TEST_CASE("a refusal never changes a request that has started") {
  const Rig rig;
  const Verified late = rig.verified({});
  const std::string request = rig.submit({}).request;
  rig.clock->advance(1s);
  CHECK(told(refuse(rig.ledger(), late, "No.")) == "busy");
  CHECK(told(rig.submit({.user = {"u-1", {}}})) == "denied role_not_allowed");
  pause(rig.ledger(), "", "tester");
  CHECK(rig.complete(request).state == "done");
  CHECK(told(rig.submit({})) == "replayed");
}

}  // namespace
}  // namespace wg::gate
