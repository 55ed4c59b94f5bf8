// Gates in folders of their own, which share one PostgreSQL store.
#include "postgres/hosts.hpp"

#include <thread>

#include "admin/keys.hpp"
#include "faults/commit_mark.hpp"
#include "support/wire.hpp"

namespace wg::gate {
namespace {

using namespace testing;
using namespace std::chrono_literals;
using records::Kind;
using requests::Outcome;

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
  admin::revoke_agent(other.gate->ledger(), "support-agent", "tester");
  CHECK(told(rig.submit(numbered(2))) == "rejected revoked_key");

  rig.ledger().catch_up();
  CHECK(rig.ledger().checkpoints().write() == other.gate->ledger().checkpoints().write());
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

TEST_CASE("commits that are answered out of order are not taken for a fail-over") {
  const SharedRig rig;
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 40; ++i) {
          rig.ledger().write([](ledger::Writer& writer) {
            writer.append({records::WritRevocation{to_hex(random_bytes(8)), "tester"}});
          });
        }
      });
    }
  }
  CHECK_FALSE(rig.ledger().read([](const ledger::View& view) { return view.control().restored; }));
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a decision whose acknowledgement is lost is never an execute, on any host") {
  const SharedRig rig;
  Wire wire(Postgres::shared());
  const Host cut(rig, wire.reroute(rig.url()));
  const std::string envelope = rig.envelope({});

  wire.break_at(Wire::Break::cut_after, commit_mark());
  CHECK_CONTAINS(error_of([&] { (void)cut.send(envelope); }), "not known whether the commit");
  CHECK(told(cut.send(envelope)) == "busy");
  CHECK(told(rig.send(envelope)) == "busy");
  rig.clock->advance(5min + store::kTimeTolerance);
  CHECK(told(cut.send(rig.envelope({}))) == "in_doubt");
  CHECK(told(rig.submit({})) == "in_doubt");

  // One that the server never heard of leaves the id free.
  wire.break_at(Wire::Break::cut_before, commit_mark());
  CHECK(error_of([&] { (void)cut.send(rig.envelope(numbered(1)), numbered(1)); }) != "no error");
  const Outcome second = rig.submit(numbered(1));
  CHECK(told(second) == "execute small");

  // A host that has not seen the request's rows would lose only the news of a conflict.
  CHECK(told(cut.send(rig.envelope(numbered(1)), numbered(1))) == "busy");
  wire.break_at(Wire::Break::cut_after, commit_mark());
  CHECK(error_of([&] { cut.complete(second.request); }) != "no error");
  CHECK(told(cut.complete(second.request)) == "replayed");
  CHECK(problems_of(*rig.gate) == J("[]"));
}

TEST_CASE("a write takes three round trips") {
  const SharedRig rig;
  Wire wire(Postgres::shared());
  rig.clock->set(Clock().now());
  // With no folder it runs no background job, whose trips would be counted too.
  const auto gate = open_copy(rig.home, wire.reroute(rig.url()));
  int i = 0;
  const auto trips_of_a_write = [&] {
    const Refund refund = numbered(++i);
    rig.clock->set(Clock().now());
    const int before = wire.trips();
    const auto verified = requests::verify(gate->ledger(), rig.envelope(refund), refund.user);
    const Outcome started = gate->decide(std::get<requests::Verified>(verified), refund.facts());
    CHECK(gate->complete({started.request, requests::Ending::done, {}}).state == "done");
    return wire.trips() - before;
  };
  trips_of_a_write();
  CHECK(trips_of_a_write() == 3);
  gate->ledger().catch_up();
  CHECK(trips_of_a_write() == 3);
}

}  // namespace
}  // namespace wg::gate
