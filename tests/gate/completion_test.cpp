// Receipts, leases, doubt and dedicated executors.
#include <filesystem>

#include "admin/keys.hpp"
#include "crypto/hash.hpp"
#include "requests/listing.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;

std::string executor_policy() {
  return shop_policy({{"mode: auto", "mode: auto\n    executor: payments"}});
}

std::size_t count_in(const Rig& rig, const RequestFilter& filter) {
  return list_requests(rig.ledger(), filter).at("requests").array().size();
}

// What the order's limits hold, as the next request on it sees.
std::string order_total(const Rig& rig) {
  rig.submit({.id = to_hex(random_bytes(4)), .amount = "999"});
  return rig.log().back().evidence->at("totals").at("order-paid").number().to_string();
}

TEST_CASE("a receipt binds the request, its intent, the policy, the state and the result") {
  const Rig rig;
  const Outcome done = rig.complete(rig.submit({}).request);
  const crypto::PublicKey key = rig.gate->receipt_key().public_key();
  const json::Value claims = verify_receipt(done.receipt, key, &*done.result).at("claims");
  CHECK(claims.at("request").string() == done.request);
  CHECK(claims.at("policy").string() == "shop@1");
  CHECK(claims.at("state").string() == "done");
  CHECK(claims.at("intent").string() ==
        to_hex(crypto::sha256(envelope::Request::parse(rig.envelope({})).intent()).view()));

  const json::Value other = J(R"({"payment": "pay_8"})");
  CHECK_FALSE(verify_receipt(done.receipt, key, &other).at("ok").boolean());
  CHECK_FALSE(verify_receipt(done.receipt, rig.agent->public_key(), nullptr).at("ok").boolean());
}

TEST_CASE("completing again is harmless, and cannot change the result") {
  const Rig rig;
  const Outcome first = rig.complete(rig.submit({}).request);
  const std::size_t size = rig.log().size();
  CHECK(rig.complete(first.request).receipt == first.receipt);
  CHECK_CONTAINS(error_of([&] { rig.complete(first.request, true); }), "already completed as done");
  CHECK_CONTAINS(error_of([&] {
                   rig.gate->complete({first.request, Ending::done, 1});
                 }),
                 "another result");
  CHECK(rig.log().size() == size);
}

TEST_CASE("only a started write can be completed") {
  const Rig rig;
  CHECK_CONTAINS(error_of([&] { rig.complete(rig.submit({.amount = "120"}).request); }),
                 "never started");
  CHECK_CONTAINS(error_of([&] { rig.complete("req_" + std::string(32, '0')); }), "no request");
  CHECK_CONTAINS(error_of([&] { rig.complete("refund-1"); }), "not a request's name");
}

TEST_CASE("a result is kept when its receipt cannot be signed yet") {
  Rig rig;
  std::filesystem::rename(rig.home + "/receipt.pem", rig.folder / "away.pem");
  rig.reopen();
  const Outcome unsigned_result = rig.complete(rig.submit({}).request);
  CHECK(told(unsigned_result) == "execute no_receipt");
  CHECK(*rig.submit({}).result == *unsigned_result.result);

  std::filesystem::rename(rig.folder / "away.pem", rig.home + "/receipt.pem");
  const std::string receipt = rig.complete(unsigned_result.request).receipt;
  CHECK_FALSE(receipt.empty());
  CHECK(rig.submit({}).receipt == receipt);
}

TEST_CASE("a write that outlives its lease is in doubt, and keeps its hold until it is resolved") {
  const Rig rig;
  const std::string request = rig.submit({}).request;
  CHECK_CONTAINS(error_of([&] { resolve(rig.ledger(), request, Ending::failed, "Looked.", "op"); }),
                 "not in doubt");
  rig.clock->advance(24h * 30);
  CHECK(told(rig.submit({})) == "in_doubt");
  CHECK(told(rig.submit({.id = "b"})) == "denied duplicate");
  CHECK(told(rig.submit({.id = "c", .amount = "1"})) == "busy held_by_doubt");
  CHECK(count_in(rig, {.state = "in_doubt"}) == 1);
  CHECK(count_in(rig, {.state = "running"}) == 0);
  CHECK_CONTAINS(error_of([&] { resolve(rig.ledger(), request, Ending::failed, " ", "op"); }),
                 "needs a note");

  SUBCASE("as done") {
    CHECK(resolve(rig.ledger(), request, Ending::done, "The provider has it.", "op").state ==
          "done");
    CHECK(order_total(rig) == "42");
  }
  SUBCASE("as failed") {
    CHECK(resolve(rig.ledger(), request, Ending::failed, "The provider has none.", "op").state ==
          "failed");
    CHECK(order_total(rig) == "0");
  }
  SUBCASE("by a late result") {
    CHECK(rig.complete(request).state == "done");
    CHECK(rig.log().back().members.find("late") != nullptr);
  }
  CHECK(told(rig.submit({})) == "replayed");
  CHECK(told(rig.submit({.id = "d", .amount = "1"})) == "execute small");
}

TEST_CASE("a result that contradicts a resolution is a conflict, and counts against the limits") {
  for (const bool resolved_failed : {true, false}) {
    const Rig rig;
    const std::string request = rig.submit({}).request;
    rig.clock->advance(5min);
    resolve(rig.ledger(), request, resolved_failed ? Ending::failed : Ending::done, "Looked.",
            "op");
    CHECK(told(rig.complete(request, !resolved_failed)) == "execute conflict");
    CHECK(rig.log().back().members.find("conflict") != nullptr);
    CHECK(order_total(rig) == "42");
  }
}

TEST_CASE("a late result leaves alone the hold that another write has taken since") {
  const Rig rig;
  const std::string request = rig.submit({}).request;
  rig.clock->advance(5min);
  resolve(rig.ledger(), request, Ending::failed, "Looked.", "op");
  CHECK(told(rig.submit({.id = "b", .amount = "1"})) == "execute small");
  rig.complete(request, true);
  CHECK(told(rig.submit({.id = "c", .amount = "2"})) == "busy");
}

TEST_CASE("only a dedicated executor's key takes its work and signs for it") {
  const Rig rig(executor_policy());
  const auto payments = rig.new_key(Role::executor, "payments");
  const auto other = rig.new_key(Role::executor, "mailer");
  const Outcome queued = rig.submit({});
  CHECK(told(queued) == "queued small");
  CHECK_FALSE(queued.args);
  CHECK(told(rig.submit({})) == "queued small");
  CHECK(count_in(rig, {.state = "ready", .executor = "payments"}) == 1);
  CHECK(count_in(rig, {.state = "ready", .executor = ""}) == 0);

  const std::string& request = queued.request;
  const std::array<const crypto::Signer*, 3> wrong_keys{nullptr, other.get(), rig.agent.get()};
  for (const crypto::Signer* key : wrong_keys) {
    CHECK_CONTAINS(error_of([&] { rig.resume(request, {}, key); }), "executor \"payments\"");
  }
  rig.clock->advance(1h);
  CHECK(told(rig.resume(request, {}, payments.get())) == "execute small");
  CHECK(told(rig.resume(request, {}, payments.get())) == "busy");
  for (const crypto::Signer* key : wrong_keys) {
    CHECK_CONTAINS(error_of([&] { rig.complete(request, false, key); }), "executor \"payments\"");
  }
  const Outcome done = rig.complete(request, false, payments.get());
  CHECK(verify_receipt(done.receipt, payments->public_key(), nullptr).at("ok").boolean());
}

TEST_CASE("queued work is decided again, on the facts and roles of the moment") {
  const Rig rig(executor_policy());
  const auto payments = rig.new_key(Role::executor, "payments");
  const std::string request = rig.submit({}).request;
  SUBCASE("facts") {
    CHECK(told(rig.resume(request, {.status = "cancelled"}, payments.get())) ==
          "denied not-refundable");
  }
  SUBCASE("roles") {
    CHECK(told(rig.resume(request, {.user = {"u-1", {}}}, payments.get())) ==
          "denied role_not_allowed");
  }
  CHECK(rig.resume(request, {}, payments.get()).kind == Kind::denied);
}

TEST_CASE("queued work whose capability is gone is still listed, so that its executor ends it") {
  const Rig rig(executor_policy());
  const auto payments = rig.new_key(Role::executor, "payments");
  const std::string request = rig.submit({}).request;
  rig.activate(shop_policy({{"propose_refund:", "refund:"}, {"version: 1", "version: 2"}}));
  CHECK(count_in(rig, {.state = "ready", .executor = "payments"}) == 1);
  CHECK(told(rig.resume(request, {}, payments.get())) == "denied unknown_capability");
}

TEST_CASE("a retired executor finishes its work and takes no more; a revoked one does neither") {
  const Rig rig(executor_policy());
  const auto payments = rig.new_key(Role::executor, "payments");
  const Refund second{.id = "b", .order = "ord_2"};
  const std::string running = rig.resume(rig.submit({}).request, {}, payments.get()).request;
  const std::string queued = rig.submit(second).request;
  SUBCASE("retired") {
    retire_key(rig.ledger(), payments->public_key().kid(), "op");
    CHECK(rig.complete(running, false, payments.get()).state == "done");
  }
  SUBCASE("revoked") {
    revoke_key(rig.ledger(), payments->public_key().kid(), "op");
    CHECK_CONTAINS(error_of([&] { rig.complete(running, false, payments.get()); }), "revoked");
  }
  CHECK_CONTAINS(error_of([&] { rig.resume(queued, second, payments.get()); }), "not a live key");
}

}  // namespace
}  // namespace wg::gate
