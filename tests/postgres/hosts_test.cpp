// Gates in folders of their own, which share one PostgreSQL store.
#include "postgres/hosts.hpp"

#include <thread>

#include "gate/checkpoints.hpp"
#include "gate/keys.hpp"
#include "support/wire.hpp"

namespace wg::gate {
namespace {

using namespace testing;
using namespace std::chrono_literals;

// The rig's own folder must be still while it is copied.
struct SharedRig : Rig {
  explicit SharedRig(const std::string& policy = shop_policy()) : Rig(policy, On::postgres) {
    reopen();
  }
};

TEST_CASE("two hosts share ids, holds, policy, keys and one log") {
  const SharedRig rig;
  const Host other(rig);
  const Outcome started = rig.submit({});
  CHECK(told(started) == "execute small");
  CHECK(told(other.send(rig.envelope({}))) == "busy");
  CHECK(told(other.send(rig.envelope({.amount = "1"}))) == "rejected id_reused");
  CHECK(told(other.send(rig.envelope({.id = "again"}))) == "denied duplicate");
  CHECK(told(other.send(rig.envelope({.id = "held", .amount = "1"}))) == "busy");
  const std::string receipt = other.complete(started.request).receipt;
  CHECK_FALSE(receipt.empty());
  CHECK(rig.submit({}).receipt == receipt);

  rig.activate(shop_policy({{"version: 1", "version: 2"}, {"max: 5000", "max: 50"}}));
  CHECK(told(other.send(rig.envelope(numbered(1)), numbered(1))) == "denied agent-day");
  revoke_agent(*other.gate, "support-agent", "tester");
  CHECK(told(rig.submit(numbered(2))) == "rejected revoked_key");

  CHECK(write_checkpoint(*rig.gate) == write_checkpoint(*other.gate));
  CHECK(problems_of(*other.gate) == J("[]"));
}

TEST_CASE("hosts that race run each write once, and together keep to a limit") {
  const SharedRig rig(shop_policy({{"max: 5000", "max: 300"}}));
  const std::array<Host, 3> hosts{Host(rig), Host(rig), Host(rig)};
  std::array<std::atomic<int>, 12> executed{};
  {
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < 2 * hosts.size(); ++thread) {
      threads.emplace_back([&, thread] {
        for (std::size_t step = 0; step < executed.size(); ++step) {
          const int i = static_cast<int>((step + thread / 3) % executed.size());
          const Outcome outcome = hosts[thread % 3].send(rig.envelope(numbered(i)), numbered(i));
          executed[i] += int{outcome.kind == Kind::execute};
        }
      });
    }
  }
  CHECK(std::count(executed.begin(), executed.end(), 1) == 7);
  CHECK(std::count(executed.begin(), executed.end(), 0) == 5);
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a decision whose acknowledgement is lost is never an execute, on any host") {
  const SharedRig rig;
  Wire wire(Postgres::shared());
  const Host cut(rig, wire.reroute(read_settings(rig.home).store));
  const std::string envelope = rig.envelope({});

  wire.break_at(Wire::Break::cut_after, R"("outcome":"execute")");
  CHECK_CONTAINS(error_of([&] { (void)cut.send(envelope); }), "not known whether the commit");
  rig.gate->write([](Ledger&) {});  // waits for the commit's lock
  CHECK(told(cut.send(envelope)) == "busy");
  CHECK(told(rig.send(envelope)) == "busy");
  rig.clock->advance(5min);
  CHECK(told(cut.send(rig.envelope({}))) == "in_doubt");
  CHECK(told(rig.submit({})) == "in_doubt");

  // One that the server never heard of leaves the id free.
  wire.break_at(Wire::Break::cut_before, R"("outcome":"execute")");
  CHECK(error_of([&] { (void)cut.send(rig.envelope(numbered(1)), numbered(1)); }) != "no error");
  const Outcome second = rig.submit(numbered(1));
  CHECK(told(second) == "execute small");

  wire.break_at(Wire::Break::cut_after, R"("type":"result")");
  CHECK(error_of([&] { cut.complete(second.request); }) != "no error");
  CHECK(told(cut.complete(second.request)) == "replayed");
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a write takes five round trips, and one more for each window that has slid") {
  const SharedRig rig;
  Wire wire(Postgres::shared());
  // With no folder it signs no checkpoints, whose trips would be counted too.
  const auto gate = open_copy(rig.home, wire.reroute(read_settings(rig.home).store));
  int i = 0;
  const auto trips_of_a_write = [&] {
    const Refund refund = numbered(++i);
    json::Value claims = rig.claims(refund);
    claims.object().set("iat", unix_seconds(Clock().now()));
    claims.object().set("exp", unix_seconds(Clock().now()) + 300);
    const int before = wire.trips();
    const auto request = std::get<Verified>(verify(*gate, rig.sign(claims), refund.user));
    complete(*gate, decide(*gate, request, refund.facts()).request, false, {}, nullptr);
    return wire.trips() - before - 1;  // nobody waits for the end of the read in `verify`
  };
  trips_of_a_write();
  CHECK(trips_of_a_write() == 5);
  rig.clock->advance(40min);
  trips_of_a_write();
  rig.clock->advance(40min);
  CHECK(trips_of_a_write() == 6);
}

}  // namespace
}  // namespace wg::gate
