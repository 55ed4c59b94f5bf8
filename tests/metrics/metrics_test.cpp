// A host's view of the metrics, through the ABI.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <writgate/writgate.hpp>

#include "base/file.hpp"
#include "support/testing.hpp"

namespace writgate {
namespace {

using wg::testing::J;

struct MeteredShop {
  MeteredShop() {
    gate.activate_policy(wg::testing::project_file("tests/support/shop.yaml"));
    Doc owner = Doc::parse(R"({"role": "agent", "name": "support-agent"})");
    gate.call(writgate_gate_key_add, owner.set_json("/key", agent.public_jwk().json()));
  }

  // A refund on an order of its own.
  Verification verify(int order, const char* amount, const char* capability = "propose_refund",
                      const Key* key = nullptr) {
    const std::string claims = fmt::format(
        R"({{"iss": "support-agent", "sub": "u", "aud": "shop", "policy": "shop", "jti": "id-{0}",
            "capability": "{1}", "resource": "orders/ord_{0}", "args": {{"order_id": "ord_{0}",
            "amount": {2}, "currency": "EUR", "reason": ""}}}})",
        order, capability, amount);
    return gate.verify((key != nullptr ? *key : agent).sign_request(claims),
                       R"({"id": "u", "roles": ["support"]})");
  }
  Decision submit(int order, const char* amount) {
    return gate.decide(
        verify(order, amount).request.value(),
        fmt::format(
            R"({{"order": {{"customer": "c{}", "status": "paid", "country": "FR", "currency": "EUR",
            "paid": 100, "refunded": 0}}}})",
            order));
  }
  wg::json::Value metric(std::string_view name) { return J(gate.metrics()[name].json()); }

  wg::TemporaryFolder folder;
  Gate gate = Gate::create(folder / "gate", R"({"audience": "shop"})");
  Key agent = Key::generate(folder / "agent.pem");
};

std::string refusal_of(Gate& gate, std::string_view options) {
  try {
    gate.call(writgate_gate_metrics, options);
  } catch (const Error& error) {
    return error.status() == WRITGATE_INVALID ? error.what() : "another status";
  }
  return "no error";
}

TEST_CASE("outcomes, reasons, results, errors, calls and commits are counted") {
  MeteredShop shop;
  const std::string paid(shop.submit(1, "10").request());
  shop.gate.complete(paid, WRITGATE_DONE, "1");
  shop.gate.complete(paid, WRITGATE_DONE, "1");
  CHECK(shop.verify(1, "10").outcome->kind() == Outcome::Kind::replayed);
  CHECK(shop.submit(2, "101").kind() == Outcome::Kind::denied);
  CHECK((*shop.verify(0, "-1").outcome)["reasons"].size() == 2);
  shop.gate.refuse(*shop.verify(4, "10").request, "");
  CHECK_THROWS_AS((void)shop.gate.decide(*shop.verify(5, "10").request, "{}"), Error);
  CHECK_THROWS_AS((void)shop.gate.resume("req_" + std::string(32, '0'), ""), Error);

  CHECK(shop.metric("outcomes") == J(R"([
    {"capability": "propose_refund", "outcome": "denied", "count": 3},
    {"capability": "propose_refund", "outcome": "execute", "count": 1},
    {"capability": "propose_refund", "outcome": "replayed", "count": 1}])"));
  CHECK(shop.metric("reasons") == J(R"([
    {"capability": "propose_refund", "code": "invalid_args", "rule": "", "count": 1},
    {"capability": "propose_refund", "code": "limit", "rule": "order-paid", "count": 1},
    {"capability": "propose_refund", "code": "refused", "rule": "", "count": 1},
    {"capability": "propose_refund", "code": "rule", "rule": "more-than-paid", "count": 1},
    {"capability": "propose_refund", "code": "rule", "rule": "small", "count": 1}])"));
  CHECK(shop.metric("results") == J(R"([{"state": "done", "count": 1}])"));
  CHECK(shop.metric("errors") == J(R"([{"call": "decide", "status": "invalid", "count": 1},
                                       {"call": "resume", "status": "not_found", "count": 1}])"));

  const Doc metrics = shop.gate.metrics();
  std::string calls;
  const Node histograms = metrics["call_seconds"];
  for (const Node& call : histograms) {
    calls += fmt::format("{} {}, ", call["call"].text(), call["count"].text());
    CHECK(call["sum"].text() != "0");
  }
  CHECK(calls == "verify 6, resume 1, decide 3, refuse 1, complete 2, ");
  CHECK(metrics["commit_records"][0]["sum"].text() ==
        shop.gate.call(writgate_gate_info)["size"].text());
  CHECK(metrics["commit_records"][0]["count"].text() == "8");
  CHECK(metrics["commit_seconds"][0]["count"].text() == "8");
}

TEST_CASE("no word of a sender's becomes a label") {
  MeteredShop shop;
  const Key stranger = Key::generate(shop.folder / "stranger.pem");
  for (int i = 1; i <= 5; ++i) {
    const std::string word = fmt::format("made_up_{}", i);
    (void)shop.verify(i, "1", word.c_str());
    (void)shop.verify(i, "1", word.c_str(), &stranger);
    (void)shop.verify(i, "1", "propose_refund", &stranger);
    (void)shop.gate.verify(word, "");
  }
  CHECK(shop.metric("outcomes") == J(R"([{"capability": "", "outcome": "denied", "count": 5},
                                         {"capability": "", "outcome": "rejected", "count": 15}])"));
  CHECK(shop.metric("reasons").array().size() == 3);
}

TEST_CASE("threads lose no count") {
  MeteredShop shop;
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&shop, thread] {
        for (int i = 1; i <= 10; ++i) shop.submit(thread * 10 + i, "1");
        (void)shop.gate.prometheus();
      });
    }
  }
  CHECK(shop.metric("outcomes") ==
        J(R"([{"capability": "propose_refund", "outcome": "execute", "count": 80}])"));
  CHECK(shop.gate.metrics()["commit_records"][0]["sum"].text() == "84");
}

TEST_CASE("a forked child counts only its own work") {
  MeteredShop shop;
  shop.submit(1, "1");
  shop.submit(2, "1");
  const auto executed = [&] {
    return std::stoi(std::string(shop.gate.metrics()["outcomes"][0]["count"].text()));
  };
  const pid_t child = fork();
  if (child == 0) {
    shop.submit(3, "1");
    _exit(executed());
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 1);
  CHECK(executed() == 2);
}

TEST_CASE("the Prometheus text has typed families, cumulative buckets and escaped labels") {
  MeteredShop shop;
  shop.submit(1, "1");
  const std::string plain = shop.gate.prometheus();
  CHECK(plain.ends_with("\nwritgate_commit_records_sum 5\nwritgate_commit_records_count 4\n"));
  CHECK_CONTAINS(plain, R"(
# TYPE writgate_commit_records histogram
writgate_commit_records_bucket{le="0"} 0
writgate_commit_records_bucket{le="1"} 3
writgate_commit_records_bucket{le="2"} 4
)");
  CHECK_CONTAINS(plain, "\nwritgate_call_seconds_bucket{call=\"resume\",le=\"0.000025\"} 0\n");
  CHECK_CONTAINS(plain, "\nwritgate_call_seconds_bucket{call=\"decide\",le=\"+Inf\"} 1\n");
  CHECK_CONTAINS(shop.gate.prometheus(R"({"worker": "a\"\\\né"})"), R"(
# TYPE writgate_outcomes_total counter
writgate_outcomes_total{worker="a\"\\\né",capability="propose_refund",outcome="execute"} 1
)");
}

TEST_CASE("a label or a format that Prometheus would refuse is refused") {
  MeteredShop shop;
  for (const char* labels : {R"({"": "a"})", R"({"1a": "a"})", R"({"a-b": "a"})", R"({"__a": "a"})",
                             R"({"le": "a"})", R"({"call": "a"})", R"({"a": 1})"}) {
    CHECK_CONTAINS(
        refusal_of(shop.gate, fmt::format(R"({{"format": "prometheus", "labels": {}}})", labels)),
        "the label");
  }
  CHECK_CONTAINS(refusal_of(shop.gate, R"({"format": "xml"})"), "must be");
  CHECK_CONTAINS(refusal_of(shop.gate, R"({"labels": {}})"), "needs the format");
}

}  // namespace
}  // namespace writgate
