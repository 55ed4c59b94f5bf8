// Restores, clocks and stores.
#include <filesystem>
#include <thread>

#include "admin/brake.hpp"
#include "admin/repairs.hpp"
#include "json/canonical.hpp"
#include "promises/payables.hpp"
#include "requests/closures.hpp"
#include "support/postgres.hpp"

namespace wg::promises {
namespace {

constexpr Duration kYear = 365 * 24h;

void enter(const Payables& firm, const Ask& ask, Time ran) {
  admin::enter_write(firm.ledger(),
                     {"support-agent", ask.id, ask.capability, J(ask.args), J(ask.facts), ask.user,
                      ran, "From the bank's statement."},
                     "op");
}

bool mend(const Payables& firm) {
  return admin::mend_clock(firm.ledger(), {"op"}).at("mended") == json::Value(true);
}

TEST_CASE("writes that are lost for good can be entered, so that ids and limits are right") {
  Payables firm({{"max: 200, window: 24h", "max: 200, window: forever"}});
  const std::string copy = firm.copy_store();
  const Time ran = firm.clock->now();
  REQUIRE(firm.run(Pay{"a", 1, "100"}) == "ran");
  firm.clock->advance(1min);
  firm.go_back_to(copy);
  enter(firm, Pay{"a", 1, "100"}, ran);
  enter(firm, Pay{"a", 1, "100"}, ran);
  // In any order.
  enter(firm, set_bank("second", 1, "B"), ran + 20s);
  enter(firm, set_bank("first", 1, "A"), ran + 10s);
  firm.reconcile();
  CHECK(firm.run(Pay{"a", 1, "100"}) == "replayed");
  CHECK(firm.run(Pay{"b", 1, "100"}) == "denied duplicate");
  CHECK(firm.run(gift("c", 1, 5)) == "denied cooling-off");
  CHECK(firm.run(set_bank("d", 1, "B")) == "denied duplicate");
  firm.revise({{"per: [agent], sum", "per: [user], sum"}});
  CHECK(firm.run(Pay{"e", 2, "100"}) == "ran");
  CHECK(firm.run(Pay{"f", 3, "1"}) == "denied day");
}

TEST_CASE("a forgotten envelope from a fast clock does not run again") {
  Payables firm;
  const std::string copy = firm.copy_store();
  firm.clock->advance(25s);
  const std::string envelope = firm.signed_envelope(Pay{.id = "a"});
  firm.clock->advance(-25s);
  REQUIRE(firm.deliver(envelope, Pay{.id = "a"}).kind == records::Kind::execute);
  firm.go_back_to(copy);
  firm.reconcile();
  CHECK(told(firm.deliver(envelope, Pay{.id = "a"})) == "rejected expired");
}

TEST_CASE("a queued write that a restore puts in doubt counts from the restore") {
  Payables firm({kQueued});
  const std::string request = firm.ask(Pay{"a", 1, "100"}).request;
  const std::string copy = firm.copy_store();
  firm.clock->advance(20h);  // it may have run at any time until now
  firm.go_back_to(copy);
  firm.reconcile();
  requests::resolve(firm.ledger(), request, Ending::done, "It ran.", "op");
  firm.clock->advance(5h);
  CHECK(firm.ask(Pay{"b", 2, "100"}).kind == records::Kind::queued);
  CHECK(firm.run(Pay{"c", 3, "1"}) == "denied day");
}

TEST_CASE("a host that starts after a reconciled restore joins" *
          doctest::skip(!gates_use_postgres())) {
  Payables firm;
  const std::string copy = firm.copy_store();
  REQUIRE(firm.run(Pay{.id = "lost"}) == "ran");
  firm.ledger().catch_up();
  firm.ledger().checkpoints().write();
  const TemporaryFolder elsewhere;
  std::filesystem::copy(firm.home, elsewhere / "gate");
  gate::write_settings(elsewhere / "gate", {.store = copy});
  firm.clock->advance(1min);
  firm.go_back_to(copy);
  firm.reconcile();
  const std::string request = firm.ask(Pay{"a", 2, "150"}).request;

  firm.gate = gate::open_gate(elsewhere / "gate", firm.clock);
  CHECK(firm.run(Pay{"b", 3, "10"}) == "ran");
  CHECK(firm.listed("waiting") == std::vector{request});
}

TEST_CASE("junk never moves the gate's time") {
  Payables firm;
  const Time start = firm.clock->now();
  REQUIRE(firm.run(Pay{"a", 1, "100"}) == "ran");
  const std::string running = firm.ask(Pay{"b", 2, "100"}).request;
  const Pay late{"c", 3, "1"};
  const std::string expired = firm.signed_envelope(late);
  firm.clock->advance(kYear);
  std::string forged = firm.signed_envelope(late);
  forged[forged.size() - 10] = forged[forged.size() - 10] == 'A' ? 'B' : 'A';
  for (const std::string& junk : {std::string("junk"), expired, forged}) {
    CHECK(firm.deliver(junk, late).kind == records::Kind::rejected);
  }
  admin::pause(firm.ledger(), "gift", "op");
  firm.clock->set(start + 1min);
  CHECK_FALSE(mend(firm));
  CHECK(firm.run(late) == "denied day");
  CHECK(firm.listed("running") == std::vector{running});
  firm.go_back_to(firm.copy_store());
  firm.reconcile();
  firm.clock->advance(25h);
  CHECK(firm.run(Pay{"d", 4, "100"}) == "ran");
}

TEST_CASE("one command mends a clock that jumped, and forgets nothing that ran") {
  Payables firm;
  const Time start = firm.clock->now();
  REQUIRE(firm.run(Pay{"a", 1, "50"}) == "ran");
  firm.clock->advance(kYear);
  REQUIRE(firm.run(Pay{"b", 2, "50"}) == "ran");
  const std::string running = firm.ask(Pay{"c", 3, "50"}).request;
  const std::string waiting = firm.ask(Pay{"d", 4, "1", R"(, "urgent": true)"}).request;
  firm.clock->set(start + 1min);
  CHECK_CONTAINS(firm.troubles(), "clock mend");
  REQUIRE(mend(firm));
  CHECK(firm.log().back().is<records::ClockMend>());
  CHECK(firm.run(Pay{"e", 2, "50"}) == "denied duplicate");
  CHECK(firm.run(Pay{"f", 5, "51"}) == "denied day");
  CHECK(firm.listed("waiting") == std::vector{waiting});
  firm.clock->advance(25h);
  CHECK(firm.listed("waiting").empty());
  CHECK(firm.listed("in_doubt") == std::vector{running});
  CHECK(firm.run(Pay{"g", 2, "50"}) == "ran");
  CHECK(firm.run(Pay{"h", 6, "100"}) == "ran");
}

TEST_CASE("mending also frees what a restore put in doubt under the wrong time") {
  Payables firm({{"roles: [manager]", "roles: [manager], expires: 500d"}});
  const Time start = firm.clock->now();
  const std::string request = firm.ask(Pay{"a", 1, "150"}).request;
  firm.clock->advance(kYear);
  REQUIRE(firm.run(gift("b", 1, 5)) == "ran");
  firm.clock->set(start + 1min);
  firm.go_back_to(firm.copy_store());
  firm.reconcile();
  REQUIRE(mend(firm));
  firm.clock->advance(10s);
  CHECK(firm.listed("in_doubt") == std::vector{request});
  CHECK(firm.run(Pay{"c", 2, "100"}) == "denied day");
  firm.clock->advance(25h);
  CHECK(firm.run(Pay{"d", 2, "100"}) == "ran");
}

TEST_CASE("a gate that cannot keep its checkpoint says so, and decides nothing") {
  Payables firm;
  gate::Settings settings = gate::read_settings(firm.home);
  settings.checkpoint = firm.folder / "state/checkpoint";
  gate::write_settings(firm.home, settings);
  firm.reopen();
  CHECK_CONTAINS(error_of([&] { firm.run(Pay{.id = "a"}); }), "cannot keep its checkpoint");
  std::filesystem::create_directory(firm.folder / "state");
  CHECK(firm.run(Pay{.id = "a"}) == "ran");
  firm.reopen();
  CHECK(file_exists(settings.checkpoint));
}

TEST_CASE("a background job fails alone, and shows in the doctor and the metrics") {
  Payables firm;
  const std::string request = firm.ask(Pay{"a", 1, "150"}).request;
  std::filesystem::remove(firm.home + "/log.pem");
  firm.reopen();
  firm.clock->advance(25h);
  REQUIRE(firm.run(Pay{"b", 2, "10"}) == "ran");
  const auto has_lapsed = [&] {
    const auto log = firm.log();
    return std::any_of(log.begin(), log.end(),
                       [](const records::Record& record) { return record.is<records::Closure>(); });
  };
  for (int tries = 0; tries < 600 && !has_lapsed(); ++tries) std::this_thread::sleep_for(50ms);
  CHECK(has_lapsed());
  CHECK_CONTAINS(firm.troubles(), R"(the job "checkpoint" failed)");
  const ForkGuard guard;
  CHECK_CONTAINS(json::canonical(firm.gate->metrics().to_json()), "checkpoint");
}

}  // namespace
}  // namespace wg::promises
