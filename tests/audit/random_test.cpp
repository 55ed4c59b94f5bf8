// An alarm that an honest gate can set off is worthless, so this tries many honest histories.
#include <random>

#include "audit/backtest.hpp"
#include "audit/erase.hpp"
#include "audit/explain.hpp"
#include "audit/history.hpp"
#include "audit/report.hpp"
#include "gate/closures.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "gate/requests.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

std::string tight_policy(int version, bool with_executor, const char* mode = "mode: auto") {
  return shop_policy(
      {{"version: 1", fmt::format("version: {}", version)},
       {"5000, window: 24h", "150, window: 1h"},
       {"mode: auto", mode},
       {"expires: 24h", "expires: 2h\n      max_waiting: 3"},
       {"    public:", with_executor ? "    executor: payments\n    public:" : "    public:"}});
}

struct Wanderer : Rig {
  Wanderer(std::uint64_t number, bool with_executor) : random(seed() + number) {
    gate = gate::Gate::scratch("shop-api", clock);  // which waits for no disk
    activate(tight_policy(1, with_executor));
    agent = new_key(gate::Role::agent, "support-agent");
    boss = new_key(gate::Role::approver, "boss", {"supervisor"});
    executor = new_key(gate::Role::executor, "payments");
  }

  std::size_t below(std::size_t count) { return random() % count; }

  void ask() {
    const Refund refund{
        .id = fmt::format("id-{}", asked.size()),
        .amount = std::array{"5", "20", "45", "60", "90", "250", "-1"}.at(below(7)),
        .order = fmt::format("ord_{}", 1 + below(25)),
        .user = {fmt::format("u-{}", below(3)), {below(20) == 0 ? "guest" : "support"}}};
    const gate::Outcome outcome = submit(refund);
    if (outcome.kind != gate::Kind::busy && outcome.kind != gate::Kind::rejected) {
      asked.emplace_back(outcome.request, refund);
    }
  }

  void follow_up() {
    const auto& [request, refund] =
        asked.at(asked.size() - 1 - below(std::min<std::size_t>(asked.size(), 5)));
    const crypto::Signer* key = below(2) == 0 ? executor.get() : nullptr;
    const std::size_t kind = below(10);
    try {
      if (kind < 1) {
        submit(refund);
      } else if (kind < 4) {
        resume(request, refund, key);
      } else if (kind < 6) {
        if (gate::review(*gate, request).find("terms") != nullptr)
          vote(*boss, request, below(6) != 0);
      } else if (kind < 9) {
        complete(request, below(4) == 0, key);
      } else {
        gate::resolve(*gate, request, below(2) == 0, "looked it up", "tester");
      }
    } catch (const Error& error) {
      if (error.fault() != Fault::refused) throw;
    }
  }

  void upset() {
    const std::size_t kind = below(8);
    if (kind == 0) {
      activate(tight_policy(
          ++version, below(2) == 0,
          std::array{"mode: auto", "mode: auto", "mode: propose", "mode: read_only"}.at(below(4))));
    } else if (kind == 1) {
      gate::roll_back_policy(*gate, 1, {"tester"});
    } else if (kind == 2) {
      (below(2) == 0 ? gate::retire_key : gate::revoke_key)(*gate, agent->public_key().kid(),
                                                            "tester");
      ask();
      follow_up();
      agent = new_key(gate::Role::agent, "support-agent");
    } else if (kind == 3) {
      (below(2) == 0 ? gate::retire_key : gate::revoke_key)(*gate, boss->public_key().kid(),
                                                            "tester");
      boss = new_key(gate::Role::approver, "boss", {"supervisor"});
    } else if (kind == 4) {
      gate->write([](gate::Ledger& ledger) {
        gate::declare_restore(ledger, {{"cause", "a test"}});
      });
      gate::unpause(*gate, "", true, "tester");
    } else {
      audit::erase(*gate,
                   {.of = static_cast<audit::Erasure::Of>(below(4)),
                    .name = std::array{"of-ord_1", "u-1", "boss", "orders/ord_2"}.at(below(4)),
                    .before = clock->now() - 30min,
                    .by = "tester"});
    }
  }

  void step(bool upsetting) {
    clock->advance(below(12) == 0 ? 25min : 1s);
    const std::size_t kind = below(40);
    if (asked.empty() || kind < 10) return ask();
    if (upsetting && kind < 13) return upset();
    if (kind == 13) return gate::record_lapses(*gate);
    if (kind == 14) gate::pause(*gate, "", "tester");
    follow_up();
    if (kind == 14) gate::unpause(*gate, "", false, "tester");
  }

  std::mt19937_64 random;
  int version = 1;
  std::unique_ptr<crypto::Signer> boss;
  std::unique_ptr<crypto::Signer> executor;
  std::vector<std::pair<std::string, Refund>> asked;
};

}  // namespace

TEST_CASE("any honest history verifies, and explains the same") {
  for (std::uint64_t number = 0; number < 6; ++number) {
    CAPTURE(number);
    Wanderer rig(number, number % 2 == 0);
    for (int i = 0; i < 400; ++i) rig.step(true);
    CHECK(finding(verified(rig)) == "ok");
    CHECK(finding(verified_export(rig, exported(rig, true))) == "ok");
    for (const auto& [request, refund] : rig.asked) {
      CHECK(audit::explain(*rig.gate, request).at("ok") == true);
    }
    CHECK(audit::report(*rig.gate, {}).at("records").integer() > 100);
  }
}

TEST_CASE("the policy that made a history changes none of it") {
  for (std::uint64_t number = 0; number < 6; ++number) {
    CAPTURE(number);
    Wanderer rig(number, number % 2 == 0);
    for (int i = 0; i < 400; ++i) rig.step(false);
    const auto same = policy::load(tight_policy(1, number % 2 == 0), "candidate");
    for (const Duration age : {1000h, 5h}) {
      const json::Value report =
          audit::backtest(*rig.gate, *same, {.since = rig.clock->now() - age}, 10);
      CHECK(report.at("changes") == json::Array());
      CHECK(report.at("decisions").integer() > 0);
    }
  }
}
