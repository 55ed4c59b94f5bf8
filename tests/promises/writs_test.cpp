#include <random>
#include <thread>

#include "admin/keys.hpp"
#include "audit/explain.hpp"
#include "audit/search.hpp"
#include "audit/verify.hpp"
#include "promises/payables.hpp"
#include "requests/closures.hpp"

namespace wg::promises {
namespace {

using WritPointer = std::shared_ptr<const envelope::Writ>;

struct Bearer {
  WritPointer writ;
  std::shared_ptr<const crypto::Signer> key;  // null for the agent's own
};

// The refund shop, with an issuer. Whatever a test did, its log must verify.
struct Chat : Business {
  explicit Chat(const std::string& policy = shop_policy()) : Business(policy) {}
  ~Chat() { CHECK(audit::verify_gate(ledger(), std::nullopt, {}).at("problems") == J("[]")); }

  // `permission` is that of propose_refund.
  static json::Value grant(std::string_view permission) {
    return json::Object{{"propose_refund", J(permission)}};
  }

  [[nodiscard]] Bearer issue(std::string_view permission, const json::Object& other = {},
                             const std::string& id = "") const {
    json::Object all{{"aud", "shop-api"}, {"agent", "support-agent"}, {"sub", "u-1"}};
    for (const auto& [name, value] : other) all.set(name, value);
    return {
        envelope::issue_writ(*issuer, all, {.grant = grant(permission), .id = id}, clock->now())};
  }

  [[nodiscard]] Bearer hand_on(const Bearer& from, std::string_view permission) const {
    std::shared_ptr<const crypto::Signer> key =
        crypto::generate_memory_key(crypto::Algorithm::ed25519);
    return {envelope::Writ::parse(envelope::append_link(from.key ? *from.key : *agent, *from.writ,
                                                        key->public_key(), {grant(permission)},
                                                        clock->now())),
            key};
  }

  [[nodiscard]] std::string signed_by(const Bearer& bearer, const Refund& refund) const {
    json::Value all = claims(refund);
    if (bearer.writ) all.object().set("writ", bearer.writ->text);
    return envelope::sign_request(bearer.key ? *bearer.key : *agent, all, clock->now());
  }

  Outcome send_as(const Bearer& bearer, const Refund& refund) const {
    return send(signed_by(bearer, refund), refund);
  }

  // Refunds an order of its own, and completes that if it runs.
  std::string refund(const Bearer& bearer, int amount = 10, bool fails = false) {
    const std::string order = fmt::format("ord_{}", ++orders);
    const Outcome outcome =
        send_as(bearer, {.id = order, .amount = std::to_string(amount), .order = order});
    if (outcome.kind != records::Kind::execute) return told(outcome);
    complete(outcome.request, fails);
    return "ran";
  }

  std::unique_ptr<crypto::Signer> issuer = new_key(records::Role::issuer, "chat");
  std::unique_ptr<crypto::Signer> boss = new_approver("boss", {"supervisor"});
  std::atomic<int> orders = 100;
};

TEST_CASE_FIXTURE(Chat, "a writ binds the capability and the values of its arguments") {
  const Bearer task = issue(R"({"args": {"order_id": ["ord_1", "ord_2"]}})");
  CHECK(told(send_as(task, {.id = "a", .order = "ord_3"})) == "denied writ");
  CHECK(told(send_as(task, {.id = "b", .order = "ord_2"})) == "execute small");
  CHECK(refund(issue(R"({"args": {"coupon": ["x"]}})")) == "denied writ");
  CHECK(refund(issue(R"({"args": {"coupon": [null]}})")) == "ran");
  CHECK(refund(issue(R"({"total": {"reason": 5}})")) == "denied writ");
  const json::Object parties{{"aud", "shop-api"}, {"agent", "support-agent"}, {"sub", "u-1"}};
  CHECK(refund({envelope::issue_writ(*issuer, parties, {J(R"({"read_order": {}})")},
                                     clock->now())}) == "denied writ");
  CHECK(refund(issue("{}"), 500).starts_with("denied more-than-paid"));
}

TEST_CASE_FIXTURE(Chat, "uses and totals last through a restart and a new policy") {
  const Bearer task = issue(R"({"uses": 3, "total": {"amount": 50}})");
  CHECK(refund(task, 30) == "ran");
  CHECK(refund(task, 20, true) == "ran");
  reopen();
  activate(shop_policy({{"version: 1", "version: 2"}, {"per: [agent], sum", "per: [user], sum"}}));
  CHECK(refund(task, 21) == "denied writ");
  CHECK(refund(task, 15) == "ran");
  CHECK(refund(task, 1) == "ran");
  CHECK(refund(task, 1) == "denied writ");
  // Issuing it again renews it, and gives nothing back.
  CHECK(refund(issue(R"({"uses": 3})", {}, task.writ->id()), 1) == "denied writ");
  CHECK(refund(issue(R"({"uses": 3})"), 1) == "ran");
}

TEST_CASE_FIXTURE(Chat, "a writ that is forged, borrowed or expired is denied") {
  for (const char* claim : {"aud", "agent", "sub"}) {
    CHECK(refund(issue("{}", {{claim, "other"}})) == "denied writ");
  }
  const Bearer task = issue("{}");
  const Bearer helper = hand_on(task, "{}");
  CHECK(refund({helper.writ}) == "denied writ");
  CHECK(refund({task.writ, helper.key}) == "rejected unknown_key");
  CHECK(refund({helper.writ, hand_on(task, "{}").key}) == "rejected unknown_key");
  CHECK(refund(hand_on({helper.writ, hand_on(task, "{}").key}, "{}")) == "rejected bad_signature");

  std::swap(issuer, agent);
  const Bearer self_made = issue("{}");
  std::swap(issuer, agent);
  CHECK(refund(self_made) == "denied writ");
  CHECK(refund(hand_on(self_made, "{}")) == "denied writ");

  CHECK(refund(helper) == "ran");
  clock->advance(10min + 1s);
  CHECK(refund(task) == "denied writ");
  CHECK(refund(helper) == "denied writ");
}

TEST_CASE("a capability can require a writ") {
  Chat chat(shop_policy({{"    public:", "    writ: required\n    public:"}}));
  CHECK(chat.refund({}) == "denied writ");
  CHECK(chat.refund(chat.issue("{}")) == "ran");
}

TEST_CASE_FIXTURE(Chat, "a request that waits outlives its writ's expiry, and not its revocation") {
  const Bearer task = issue(R"({"uses": 1})");
  const Refund large{.amount = "60"};
  const std::string request = send_as(task, large).request;
  const Refund second{.id = "second", .amount = "60", .order = "ord_2"};
  const std::string other = send_as(task, second).request;
  vote(*boss, request);
  vote(*boss, other);
  clock->advance(1h);

  SUBCASE("by a worker, within its uses") {
    CHECK(resume(request, large).kind == records::Kind::execute);
    CHECK(told(resume(other, second)) == "denied writ");
  }
  SUBCASE("by its agent, who is later told what became of it") {
    CHECK(send_as(task, large).kind == records::Kind::execute);
    complete(request);
    CHECK(send_as(task, large).kind == records::Kind::replayed);
  }
  SUBCASE("another writ neither ends it nor takes its approvals") {
    CHECK(told(send_as(issue(R"({"uses": 0})"), large)) == "denied writ");
    CHECK(card(request).at("state") == "waiting");
    CHECK(send_as({}, large).changed == std::vector<std::string>{"writ"});
  }
  SUBCASE("revoked") {
    CHECK(admin::revoke_writ(ledger(), task.writ->id(), "op").at("closed") == 2);
    CHECK(told(resume(request, large)) == "denied writ");
  }
  SUBCASE("its issuer is revoked") {
    CHECK(admin::revoke_key(ledger(), issuer->public_key().kid(), "op").at("closed") == 2);
    CHECK(told(resume(request, large)) == "denied writ");
  }
}

TEST_CASE_FIXTURE(Chat, "revoking a link or a key ends all below it, and nothing else") {
  const Bearer task = issue("{}");
  const Bearer left = hand_on(task, "{}");
  const Bearer below = hand_on(left, "{}");
  const Bearer right = hand_on(task, "{}");
  complete(send_as(below, {}).request);
  const std::string kid = left.key->public_key().kid();
  SUBCASE("by its id") { admin::revoke_writ(ledger(), left.writ->id(), "op"); }
  SUBCASE("by a key that the log has seen") { admin::revoke_key(ledger(), kid, "op"); }
  SUBCASE("by any helper's key") { admin::revoke_helper(ledger(), kid, "op"); }
  CHECK(refund(left) == "denied writ");
  CHECK(refund(below) == "denied writ");
  CHECK(told(send_as(below, {})) == "rejected writ");  // it is not told the result
  CHECK(refund(right) == "ran");
  CHECK(refund(task) == "ran");
  admin::revoke_agent(ledger(), "support-agent", "op");
  CHECK(refund(right) == "rejected revoked_key");
}

TEST_CASE_FIXTURE(Chat, "the log shows a task's chain, and finds all that it did") {
  const Bearer task = issue(R"({"uses": 5})", {{"words", "Refund my orders"}});
  const Bearer helper = hand_on(task, R"({"total": {"amount": 90}})");
  CHECK(refund(task) == "ran");
  CHECK(refund({}) == "ran");
  const std::string request = send_as(helper, {}).request;
  const auto found = [&](const Bearer& bearer) {
    const audit::Query query{.members = {{"type", "decision"}}, .writ = bearer.writ->id()};
    return audit::search(ledger(), query).at("records").array().size();
  };
  CHECK(found(task) == 2);
  CHECK(found(helper) == 1);
  const json::Value shown = audit::explain(ledger(), request).at("writ");
  CHECK(shown.at("issuer") == "chat");
  CHECK(shown.at("words") == "Refund my orders");
  CHECK(shown.at("links").array().at(0).at("used") == grant(R"({"uses": 2})"));
  CHECK(shown.at("links").array().at(1).at("used") == grant(R"({"total": {"amount": 42}})"));
}

TEST_CASE("a queued request holds its use once, and gives it back when it is cancelled") {
  Chat chat(shop_policy({{"    public:", "    executor: payments\n    public:"}}));
  const auto executor = chat.new_key(records::Role::executor, "payments");
  const Bearer task = chat.issue(R"({"uses": 1})");
  const std::string first = chat.send_as(task, {}).request;
  CHECK(chat.refund(task) == "denied writ");
  requests::cancel(chat.ledger(), first, "", "op");
  const Refund next{.id = "next", .order = "ord_2"};
  CHECK(chat.resume(chat.send_as(task, next).request, next, executor.get()).kind ==
        records::Kind::execute);
  CHECK(chat.refund(task) == "denied writ");
}

TEST_CASE_FIXTURE(Chat, "helpers on several hosts at once spend exactly their parent's uses") {
  const Bearer task = issue(R"({"uses": 9})");
  std::atomic<int> ran = 0;
  std::vector<std::jthread> racers;
  racers.reserve(4);
  for (int racer = 0; racer < 4; ++racer) {
    racers.emplace_back([&, host = new_host(), helper = hand_on(task, R"({"uses": 5})")] {
      for (int turn = 0; turn < 6; ++turn) {
        const std::string order = fmt::format("ord_{}", ++orders);
        const Refund one{.id = order, .order = order};
        const auto verified = requests::verify(host->ledger(), signed_by(helper, one), one.user);
        const Outcome outcome = host->decide(std::get<requests::Verified>(verified), one.facts());
        if (outcome.kind == records::Kind::execute) ++ran;
      }
    });
  }
  racers.clear();
  CHECK(ran == 9);
}

TEST_CASE_FIXTURE(Chat, "a random tree of writs admits just what every link has left") {
  struct Link {
    Bearer bearer;
    int parent = -1;
    int uses = 0;
    int total = 0;
    bool revoked = false;
  };
  std::mt19937_64 random(seed());
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  std::vector<Link> links;
  for (int step = 0; step < 120; ++step) {
    const int at = links.empty() || below(12) == 0 ? -1 : below(links.size());
    if (at < 0 || (below(5) == 0 && links[at].bearer.writ->links.size() < 8)) {
      Link link{.parent = at, .uses = 1 + below(8), .total = 20 + below(100)};
      const std::string terms =
          fmt::format(R"({{"uses": {}, "total": {{"amount": {}}}}})", link.uses, link.total);
      link.bearer = at < 0 ? issue(terms) : hand_on(links[at].bearer, terms);
      links.push_back(std::move(link));
    } else if (below(25) == 0) {
      admin::revoke_writ(ledger(), links[at].bearer.writ->id(), "op");
      links[at].revoked = true;
    } else {
      const int amount = 1 + below(30);
      const bool fails = below(4) == 0;
      bool fits = true;
      for (int i = at; i >= 0; i = links[i].parent) {
        fits = fits && !links[i].revoked && links[i].uses > 0 && links[i].total >= amount;
      }
      REQUIRE(refund(links[at].bearer, amount, fails) == (fits ? "ran" : "denied writ"));
      for (int i = at; i >= 0 && fits && !fails; i = links[i].parent) {
        --links[i].uses;
        links[i].total -= amount;
      }
    }
  }
}

}  // namespace
}  // namespace wg::promises
