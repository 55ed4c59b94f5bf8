// An alarm that an honest gate can set off is worthless, so this tries many honest histories.
#include <filesystem>
#include <random>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "admin/repairs.hpp"
#include "audit/archive.hpp"
#include "audit/backtest.hpp"
#include "audit/erase.hpp"
#include "audit/explain.hpp"
#include "audit/history.hpp"
#include "audit/report.hpp"
#include "requests/closures.hpp"
#include "requests/listing.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

std::string tight_policy(int version, bool with_executor, const char* mode = "mode: auto",
                         std::size_t variant = 0) {
  return shop_policy(
      {{"version: 1", fmt::format("version: {}", version)},
       {"5000, window: 24h", "150, window: 1h"},
       {"mode: auto", mode},
       {"    same_when: [amount]",
        std::string(variant % 2 == 0 ? "    same_when: [amount]"
                                     : "    same_when: [amount, reason]") +
            "\n    idempotent_for: 1h\n    history:\n"
            "      recent: {of: [propose_refund], same: [user], within: 10m}"},
       {"allow: args.amount < 50",
        variant % 3 == 1
            ? "allow: args.amount < 50\n      - {id: confirm, approval: args.amount > 40, by: user}"
            : "allow: args.amount < 50 && history.recent < 4"},
       {"per: [agent], max: 600",
        variant % 4 == 2 ? "per: [user], max: 600" : "per: [agent], max: 600"},
       {"policy: shop", variant >= 9 ? "policy: shop\ntenants: true" : "policy: shop"},
       {"expires: 24h", "expires: 2h\n      max_waiting: 3"},
       {"    public:", with_executor ? "    executor: payments\n    public:" : "    public:"}});
}

struct Wanderer : Rig {
  Wanderer(std::uint64_t number, bool with_executor, On store = On::sqlite)
      : Rig(tight_policy(1, with_executor), store), random(seed() + number) {
    if (store == On::sqlite) {
      gate = gate::Gate::scratch("shop-api", clock);  // which waits for no disk
      activate(tight_policy(1, with_executor));
      agent = new_key(records::Role::agent, "support-agent");
    }
    boss = new_approver("boss");
    user = new_approver("u-1");
    executor = new_key(records::Role::executor, "payments");
  }

  std::size_t below(std::size_t count) { return random() % count; }

  std::unique_ptr<crypto::Signer> new_approver(const std::string& name) {
    auto key = crypto::generate_memory_key(crypto::Algorithm::ed25519);
    admin::add_key(ledger(), key->public_key(),
                   {records::Role::approver, name, {"supervisor"}, name == "boss" ? "*" : "t-0"},
                   "tester");
    return key;
  }

  void ask() {
    const Refund refund{
        .id = fmt::format("id-{}", below(10) == 0 ? below(asked.size() + 1) : asked.size()),
        .amount = std::array{"5", "20", "45", "60", "90", "250", "-1"}.at(below(7)),
        .order = fmt::format("ord_{}", 1 + below(25)),
        .user = {fmt::format("u-{}", below(3)),
                 {below(20) == 0 ? "guest" : "support"},
                 fmt::format("t-{}", below(2))}};
    const requests::Outcome outcome =
        below(4) == 0
            ? decide_marked(*this, requests::verify(ledger(), envelope(refund), refund.user),
                            refund)
            : submit(refund);
    if (outcome.kind != records::Kind::busy && outcome.kind != records::Kind::rejected) {
      asked.emplace_back(outcome.request, refund);
    }
  }

  void follow_up() {
    const auto& [request, refund] =
        asked.at(asked.size() - 1 - below(std::min<std::size_t>(asked.size(), 5)));
    const crypto::Signer* key = below(2) == 0 ? executor.get() : nullptr;
    const std::size_t kind = below(13);
    try {
      if (kind < 1) {
        submit(refund);
      } else if (kind < 4) {
        resume(request, refund, key);
      } else if (kind < 6) {
        if (requests::review(ledger(), request).find("terms") != nullptr)
          vote(below(3) == 0 ? *user : *boss, request, below(6) != 0);
      } else if (kind < 9) {
        complete(request, below(4) == 0, key);
      } else if (kind == 11) {
        decide_marked(*this, requests::resume(ledger(), request, refund.user, key), refund);
      } else if (kind == 12) {
        fence(*this, request);
      } else if (kind == 10) {
        below(2) == 0 ? requests::cancel(ledger(), request, "", "tester")
                      : requests::cancel_signed(
                            ledger(), requests::sign_cancellation(*agent, request, clock->now()));
      } else {
        requests::resolve(ledger(), request, static_cast<requests::Ending>(below(2)),
                          "looked it up", "tester");
      }
    } catch (const Error& error) {
      if (error.fault() != Fault::refused) throw;
    }
  }

  void upset() {
    const std::size_t kind = below(11);
    if (kind == 0 || kind > 8) {
      activate(tight_policy(++version, below(2) == 0,
                            std::array{"mode: auto", "mode: auto", "mode: propose",
                                       "mode: read_only", "mode: observe"}
                                .at(below(5)),
                            below(12)),
               true);
    } else if (kind == 1) {
      admin::roll_back_policy(ledger(), 1, {"tester", true, true});
    } else if (kind == 2) {
      (below(2) == 0 ? admin::retire_key : admin::revoke_key)(ledger(), agent->public_key().kid(),
                                                              "tester");
      ask();
      follow_up();
      agent = new_key(records::Role::agent, "support-agent");
    } else if (kind == 3) {
      (below(2) == 0 ? admin::retire_key : admin::revoke_key)(ledger(), boss->public_key().kid(),
                                                              "tester");
      boss = new_approver("boss");
    } else if (kind == 4) {
      ledger().write(
          [](ledger::Writer& writer) { ledger::declare_restore(writer, {.cause = "a test"}); });
      const Refund lost{.id = fmt::format("lost-{}", random()),
                        .user = {"u-1", {"support"}, "t-0"}};
      admin::enter_write(ledger(),
                         {"support-agent", lost.id, "propose_refund", claims(lost).at("args"),
                          lost.facts(), lost.user, clock->now() - 5min},
                         "tester");
      admin::unpause(ledger(), "", true, "tester");
      clock->advance(40s);
    } else if (kind == 5) {
      clock->advance(100h);
      ask();
      clock->advance(-100h);
      admin::mend_clock(ledger(), {"tester", true, true});
    } else if (kind == 6) {
      if (archives) audit::archive(ledger(), clock->now() - 10min, folder / "archive", "tester");
    } else {
      audit::erase(ledger(),
                   {.of = static_cast<audit::Erasure::Of>(below(4)),
                    .name = std::array{"of-ord_1", "u-1", "boss", "orders/ord_2"}.at(below(4)),
                    .tenant = ledger().read([](const ledger::View& view) {
                      return view.control().had_tenants;
                    })
                                  ? std::optional("t-0")
                                  : std::nullopt,
                    .before = clock->now() - 30min,
                    .by = "tester"});
    }
  }

  void step(bool upsetting) {
    clock->advance(below(12) == 0 ? 25min : 1s);
    const std::size_t kind = below(40);
    if (asked.empty() || kind < 10) return ask();
    if (upsetting && kind < 13) return upset();
    if (kind == 13) return requests::record_lapses(ledger());
    if (kind == 14) admin::pause(ledger(), "", "tester");
    follow_up();
    if (kind == 14) admin::unpause(ledger(), "", false, "tester");
  }

  std::mt19937_64 random;
  int version = 1;
  bool archives = false;
  std::unique_ptr<crypto::Signer> user;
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
      CHECK(audit::explain(rig.ledger(), request).at("ok") == true);
    }
    CHECK(audit::report(rig.ledger(), {}).at("records").integer() > 100);
  }
}

TEST_CASE("any honest history verifies with its archive, and as far as it can without") {
  for (const Rig::On store : {Rig::On::sqlite, Rig::On::postgres}) {
    Wanderer rig(10, store == Rig::On::sqlite, store);
    rig.archives = true;
    for (int i = 0; i < 700; ++i) rig.step(true);
    rig.ledger().catch_up();
    audit::archive(rig.ledger(), rig.clock->now(), rig.folder / "archive", "tester");
    const json::Value report = verified(rig);
    CHECK(finding(report) == "ok");
    CHECK(report.at("archived").integer() >= 256);
    CHECK(finding(verified_export(rig, exported(rig, true))) == "ok");
    std::filesystem::rename(rig.folder / "archive", rig.folder / "away");
    CHECK(finding(verified(rig)) == "ok");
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
          audit::backtest(rig.ledger(), *same, {.since = rig.clock->now() - age}, 10);
      CHECK(report.at("changes") == json::Array());
      CHECK(report.at("decisions").integer() > 0);
    }
  }
}
