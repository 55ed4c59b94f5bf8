// fill_log FOLDER POLICY RECORDS makes a gate with a month of refunds by a hundred agents, through
// the gate's own calls. It prints the id of a key that signed one request in 5,000.
#include <atomic>
#include <cstdio>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "gate/approvals.hpp"
#include "gate/complete.hpp"
#include "gate/decide.hpp"
#include "gate/folder.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"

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
      keys_.push_back(new_key({gate::Role::agent, agent_name(i)}));
      names += agent_name(i) + (i + 1 < kAgents ? ", " : "]");
    }
    const std::string_view alone = "[support-agent]";
    policy.replace(policy.rfind(alone), alone.size(), names);
    gate::activate_policy(*gate_, *policy::load(policy, "policy"), {"fill_log"});
    stolen_ = new_key({gate::Role::agent, agent_name(0)});
    supervisor_ = new_key({gate::Role::approver, "supervisor-1", {"supervisor"}});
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
  std::unique_ptr<crypto::Signer> new_key(const gate::Owner& owner) {
    auto key = crypto::generate_memory_key(crypto::Algorithm::es256);
    gate::add_key(*gate_, key->public_key(), owner, "fill_log");
    return key;
  }

  std::uint64_t size() {
    return gate_->inspect([](const gate::View& view) { return view.head.size; });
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
    const auto decide = [&](const gate::Verification& verification) {
      return gate::decide(*gate_, std::get<gate::Verified>(verification), facts);
    };
    gate::Outcome outcome = decide(gate::verify(*gate_, envelope, user));
    if (outcome.kind == gate::Kind::needs_approval) {
      const gate::Vote vote{gate::review(*gate_, outcome.request).at("terms")};
      gate::submit_vote(*gate_, gate::sign_vote(*supervisor_, vote, clock_->now()));
      outcome = decide(gate::resume(*gate_, outcome.request, user, nullptr));
    }
    if (outcome.kind == gate::Kind::execute) {
      gate::complete(*gate_, outcome.request, false, json::Object{{"refund", n}}, nullptr);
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
