// fill_log FOLDER POLICY RECORDS makes a gate with a month of refunds by a hundred agents, through
// the gate's own calls. It prints the id of a key that signed one request in 5,000.
#include <atomic>
#include <cstdio>
#include <thread>

#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "approvals/votes.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "gate/folder.hpp"
#include "requests/card.hpp"
#include "requests/complete.hpp"
#include "requests/decide.hpp"
#include "requests/listing.hpp"

using namespace wg;

namespace {

constexpr std::uint64_t kAgents = 100;
constexpr std::uint64_t kThreads = 64;
constexpr std::uint64_t kRound = 512;  // requests between steps of the clock
constexpr Duration kMonth = std::chrono::hours(30 * 24);

std::string agent_name(std::uint64_t number) {
  return number == 0 ? "support-agent" : fmt::format("agent-{}", number);
}

class Filler {
 public:
  Filler(const std::string& folder, std::string policy)
      : gate_(gate::create_gate(folder, "shop-api", {}, "fill_log", clock_)) {
    std::string names = "[";
    for (std::uint64_t i = 0; i < kAgents; ++i) {
      keys_.push_back(new_key({records::Role::agent, agent_name(i)}));
      names += agent_name(i) + (i + 1 < kAgents ? ", " : "]");
    }
    const std::string_view alone = "[support-agent]";
    policy.replace(policy.rfind(alone), alone.size(), names);
    admin::activate_policy(gate_->ledger(), policy::load(policy, "policy"), {"fill_log"});
    stolen_ = new_key({records::Role::agent, agent_name(0)});
    supervisor_ = new_key({records::Role::approver, "supervisor-1", {"supervisor"}});
  }

  void fill(std::uint64_t records) {
    const Time start = clock_->now();
    for (std::uint64_t first = 0; size() < records; first += kRound) {
      clock_->set(start + kMonth / records * size());
      std::atomic<std::uint64_t> next = first;
      std::vector<std::jthread> threads;
      while (threads.size() < kThreads) {
        threads.emplace_back([&] {
          for (std::uint64_t n = next++; n < first + kRound; n = next++) refund(n);
        });
      }
    }
    fmt::print("{}\n", stolen_->public_key().kid());
  }

 private:
  std::unique_ptr<crypto::Signer> new_key(const admin::Owner& owner) {
    auto key = crypto::generate_memory_key(crypto::Algorithm::es256);
    admin::add_key(gate_->ledger(), key->public_key(), owner, "fill_log");
    return key;
  }

  std::uint64_t size() {
    return gate_->ledger().inspect([](const ledger::View& view) { return view.head.size; });
  }

  // Of 101 refunds, three are denied and one needs an approval.
  void refund(std::uint64_t n) {
    const std::string order = fmt::format("ord_{}", n + 1);
    const std::uint64_t amount = n % 101 < 3 ? 250 : n % 101 == 3 ? 80 : 1 + n % 19;
    const policy::User user{fmt::format("u-{}", n % 997), {"support"}};
    const json::Value facts =
        json::Object{{"order", json::Object{{"country", "FR"},
                                            {"currency", "EUR"},
                                            {"customer", fmt::format("c-{}", n / 2)},
                                            {"paid", 300},
                                            {"refunded", 0},
                                            {"status", "delivered"}}}};
    const std::string envelope =
        envelope::sign_request(n % 5000 == 0 ? *stolen_ : *keys_[n % kAgents],
                               json::Object{{"args", json::Object{{"amount", amount},
                                                                  {"currency", "EUR"},
                                                                  {"order_id", order},
                                                                  {"reason", "arrived damaged"}}},
                                            {"aud", "shop-api"},
                                            {"capability", "propose_refund"},
                                            {"iss", agent_name(n % kAgents)},
                                            {"policy", "shop"},
                                            {"resource", "orders/" + order},
                                            {"sub", user.id}},
                               clock_->now());
    const auto decide = [&](const requests::Verification& verification) {
      return gate_->decide(std::get<requests::Verified>(verification), facts);
    };
    requests::Outcome outcome = decide(requests::verify(gate_->ledger(), envelope, user));
    if (outcome.kind == records::Kind::needs_approval) {
      const approvals::Vote vote{requests::review(gate_->ledger(), outcome.request).at("terms")};
      approvals::submit_vote(gate_->ledger(),
                             approvals::sign_vote(*supervisor_, vote, clock_->now()));
      outcome = decide(requests::resume(gate_->ledger(), outcome.request, user, nullptr));
    }
    if (outcome.kind == records::Kind::execute) {
      gate_->complete({outcome.request, requests::Ending::done, json::Object{{"refund", n}}});
    }
  }

  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>(Clock().now() - kMonth);
  std::unique_ptr<gate::Gate> gate_;
  std::vector<std::unique_ptr<crypto::Signer>> keys_;
  std::unique_ptr<crypto::Signer> stolen_;
  std::unique_ptr<crypto::Signer> supervisor_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) fail(Fault::invalid, "usage: fill_log FOLDER POLICY RECORDS");
    Filler(argv[1], read_file(argv[2], 1 << 20)).fill(std::stoull(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
