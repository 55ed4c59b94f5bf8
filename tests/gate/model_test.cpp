// Random interleavings of everything that can happen to a request, beside a plain model of what
// may run. The model shares no logic with the gate.
#include <map>
#include <random>
#include <set>

#include "gate/approvals.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"
#include "support/gate/apply_record.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace testing;

constexpr int kOrderPaid = 149;
constexpr int kHourlyMax = 250;
constexpr int kApprovalFrom = 50;

struct ModelApproval {
  std::string key;
  int policy;
  int revision;
};

struct ModelRequest {
  Refund refund;
  int amount = 0;
  std::string name;
  std::optional<Time> executed;
  bool running = false;
  bool counted = false;
  bool completed = false;
  bool declined = false;
  std::vector<ModelApproval> approvals;
};

class Model {
 public:
  explicit Model(std::uint64_t seed) : random_(seed), rig_(policy_text()) {}

  void step() {
    if (requests_.empty() || pick(6) == 0) return submit(add_request());
    ModelRequest& request =
        requests_[requests_.size() - 1 - pick(std::min<std::size_t>(requests_.size(), 6))];
    const std::size_t roll = pick(100);
    if (roll < 15) return submit(request);
    if (request.name.empty()) return;
    if (roll < 35) return resume(request);
    if (roll < 58) return vote(request, roll < 56);
    if (roll < 78) return complete(request, pick(4) == 0);
    if (roll < 84) return resolve(request, pick(2) == 0);
    if (roll < 86) return revoke(rig_.agent, Role::agent, "support-agent", {});
    if (roll < 88) return revoke(boss_, Role::approver, "boss", {"supervisor"});
    if (roll < 90) return activate();
    const std::array<Duration, 6> moves{1s, 10s, 6min, 40min, 25h, -2min};
    rig_.clock->advance(moves[pick(moves.size())]);
  }

  // The log alone must give the same rows.
  void check_replay() const {
    const auto scratch = store::open_scratch();
    const auto base = scratch->read();
    store::Draft derived(*base);
    rig_.gate->inspect([&](View& view) {
      view.rows.scan({.with_evidence = true}, [&](const store::EntryView& entry) {
        testing::apply_record(derived, rig_.gate->secret(),
                              parse_record(rig_.gate->secret(), entry), entry.line);
        return true;
      });
      CHECK((view.rows.range("", kUnloggedPrefix, 100000) ==
             derived.range("", kUnloggedPrefix, 100000)));
    });
  }

  int executed = 0;
  int executed_on_approval = 0;

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  [[nodiscard]] std::string policy_text() const {
    return shop_policy({{"max: 5000, window: 24h", fmt::format("max: {}, window: 1h", kHourlyMax)},
                        {"version: 1", fmt::format("version: {}", policy_)}});
  }

  ModelRequest& add_request() {
    const int amount = 5 + 15 * static_cast<int>(pick(8));
    return requests_.emplace_back(
        ModelRequest{{.id = std::to_string(requests_.size()),
                      .amount = std::to_string(amount),
                      .order = fmt::format("ord_{}", 1 + requests_.size() / 5 + pick(2))},
                     amount});
  }

  void submit(ModelRequest& request) {
    observe(request, rig_.submit(request.refund), rig_.agent->public_key().kid());
  }

  void resume(ModelRequest& request) {
    const std::string key = review(*rig_.gate, request.name).at("key").string();
    observe(request, rig_.resume(request.name, request.refund), key);
  }

  void observe(ModelRequest& request, const Outcome& outcome, const std::string& key) {
    if (!outcome.request.empty() && outcome.kind != Kind::busy) request.name = outcome.request;
    if (outcome.kind != Kind::execute) return;
    const Time now = *outcome.deadline - 5min;
    int on_order = request.amount;
    int this_hour = request.amount;
    for (const ModelRequest& other : requests_) {
      const bool same_order = other.refund.order == request.refund.order;
      REQUIRE_FALSE((same_order && other.running));
      if (other.counted && same_order) on_order += other.amount;
      if (other.counted && *other.executed > now - 1h) this_hour += other.amount;
    }
    REQUIRE_FALSE(request.executed);
    REQUIRE_FALSE(request.declined);
    REQUIRE_FALSE(revoked_.contains(key));
    REQUIRE(on_order <= kOrderPaid);
    REQUIRE(this_hour <= kHourlyMax);
    int& revision = revisions_[request.refund.order];
    if (on_order >= kApprovalFrom) {
      REQUIRE(std::any_of(request.approvals.begin(), request.approvals.end(),
                          [&](const ModelApproval& given) {
                            return given.policy == policy_ && given.revision == revision &&
                                   !revoked_.contains(given.key);
                          }));
      ++executed_on_approval;
    }
    ++executed;
    ++revision;
    request.executed = now;
    request.running = request.counted = true;
  }

  void vote(ModelRequest& request, bool approves) {
    if (review(*rig_.gate, request.name).find("terms") == nullptr) return;
    if (error_of([&] { rig_.vote(*boss_, request.name, approves); }) != "no error") return;
    request.declined = !approves;
    request.approvals.push_back(
        {boss_->public_key().kid(), policy_, revisions_[request.refund.order]});
  }

  void complete(ModelRequest& request, bool failed) {
    if (request.completed) return;
    const bool accepted = error_of([&] { rig_.complete(request.name, failed); }) == "no error";
    REQUIRE(accepted == request.executed.has_value());
    if (!accepted) return;
    request.completed = true;
    finish(request, !failed || (!request.running && request.counted));
  }

  void resolve(ModelRequest& request, bool failed) {
    if (error_of([&] { gate::resolve(*rig_.gate, request.name, failed, "Looked.", "op"); }) !=
        "no error")
      return;
    REQUIRE(request.running);
    finish(request, !failed);
  }

  void finish(ModelRequest& request, bool counted) {
    request.running = false;
    request.counted = counted;
    ++revisions_[request.refund.order];
  }

  void revoke(std::unique_ptr<crypto::Signer>& key, Role role, const std::string& name,
              const std::vector<std::string>& roles) {
    revoked_.insert(key->public_key().kid());
    revoke_key(*rig_.gate, key->public_key().kid(), "op");
    if (role == Role::agent) submit(add_request());  // once more, with the revoked key
    key = rig_.new_key(role, name, roles);
  }

  void activate() {
    ++policy_;
    rig_.activate(policy_text());
  }

  std::mt19937_64 random_;
  int policy_ = 1;
  Rig rig_;
  std::unique_ptr<crypto::Signer> boss_ = rig_.new_key(Role::approver, "boss", {"supervisor"});
  std::vector<ModelRequest> requests_;
  std::map<std::string, int> revisions_;
  std::set<std::string> revoked_;
};

TEST_CASE("no interleaving runs a write twice, past a limit, on a revoked key or unapproved") {
  const char* asked = std::getenv("WRITGATE_MODEL_RUNS");
  const std::uint64_t runs = asked != nullptr ? std::stoull(asked) : 6;
  int executed = 0;
  int executed_on_approval = 0;
  for (std::uint64_t run = seed(); run < seed() + runs; ++run) {
    CAPTURE(run);
    Model model(run);
    for (int step = 0; step < 600; ++step) model.step();
    model.check_replay();
    executed += model.executed;
    executed_on_approval += model.executed_on_approval;
  }
  CHECK(executed > 100);
  CHECK(executed_on_approval > 20);
}

}  // namespace
}  // namespace wg::gate
