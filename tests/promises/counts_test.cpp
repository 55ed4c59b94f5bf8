// Limits, budgets and histories count what ran, whichever policy was active.
#include "promises/payables.hpp"

namespace wg::promises {
namespace {

const Edits::value_type kPayInBudget{
    "# limits of pay",
    "- {id: cash, budget: cash, per: [user], sum: args.amount, max: 150, window: month}"};
const Edits::value_type kGiftInBudget{
    "# limits of gift",
    "- {id: cash, budget: cash, per: [user], sum: args.value, max: 150, window: month}"};

TEST_CASE("a limit that is new or returns counts what already ran in its window") {
  const Edits::value_type without{"sum: args.amount, max: 200", "max: 99"};
  for (const Edits& between : std::vector<Edits>{
           {without}, {without, kRenamed}, {{"per: [agent], sum", "per: [resource], sum"}}}) {
    CAPTURE(between.back().second);
    Payables firm;
    REQUIRE(firm.run(Pay{"old", 9, "100"}) == "ran");
    firm.clock->advance(25h);
    REQUIRE(firm.run(Pay{"a", 1, "50"}) == "ran");
    firm.revise(between);
    const std::string name = between.back() == kRenamed ? "settle" : "pay";
    REQUIRE(firm.run(Pay{.id = "b", .invoice = 2, .amount = "50", .capability = name}) == "ran");
    const Outcome running =
        firm.ask(Pay{.id = "c", .invoice = 3, .amount = "50", .capability = name});
    const Outcome fails =
        firm.ask(Pay{.id = "d", .invoice = 4, .amount = "50", .capability = name});
    firm.roll_back(1);
    CHECK(firm.run(Pay{"e", 5, "1"}) == "denied day");
    firm.end(running.request);
    firm.end(fails.request, Ending::failed);
    CHECK(firm.run(Pay{"f", 5, "51"}) == "denied day");
    CHECK(firm.run(Pay{"g", 5, "50"}) == "ran");
  }
}

TEST_CASE("a capability that is removed and comes back keeps its counts") {
  Payables firm;
  REQUIRE(firm.run(Pay{"a", 1, "100"}) == "ran");
  std::string without = payables_policy({}, ++firm.version);
  without.erase(without.find("  pay:"), without.find("  gift:") - without.find("  pay:"));
  firm.activate(without);
  firm.revise();
  CHECK(firm.run(Pay{"b", 1, "100"}) == "denied duplicate");
  CHECK(firm.run(Pay{"c", 2, "100"}) == "ran");
  CHECK(firm.run(Pay{"d", 3, "1"}) == "denied day");
}

TEST_CASE("where the log cannot tell a count, an activation says so and changes nothing") {
  Payables firm;
  REQUIRE(firm.run(Pay{.id = "a"}) == "ran");
  const Edits by_fee{{"age: {type: integer}", "age: {type: integer}\n        fee: {type: number}"},
                     {"due, age]", "due, age, fee]"},
                     {"sum: args.amount", "sum: facts.fee"}};
  const std::string error = error_of([&] { firm.revise(by_fee); });
  CHECK_CONTAINS(error, "pay: the limit day");
  CHECK_CONTAINS(error, "--reset-counts");
  CHECK(firm.run(Pay{"b", 2, "150"}) == "denied day");
  CHECK(error_of([&] { firm.revise(by_fee, true); }) == "no error");
}

TEST_CASE("what a budget has spent stays spent when a capability leaves it or is switched off") {
  for (const Edits& edits : std::vector<Edits>{
           {kPayInBudget}, {kPayInBudget, kGiftInBudget, {"auto  # of gift", "read_only"}}}) {
    Payables firm({kPayInBudget});
    REQUIRE(firm.run(gift("early", 1, 50)) == "ran");
    firm.revise({kPayInBudget, kGiftInBudget});
    REQUIRE(firm.run(gift("a", 2, 50)) == "ran");
    firm.revise(edits);
    firm.run(gift("outside", 3, 50));
    CHECK(firm.run(Pay{"b", 1, "51"}) == "denied cash");
    firm.revise(
        {{kPayInBudget.first,
          "- {id: cash, budget: cash, per: [user], sum: args.amount, max: 150, window: forever}"}});
    CHECK(firm.run(Pay{"c", 1, "51"}) == "denied cash");
    CHECK(firm.run(Pay{"d", 1, "50"}) == "ran");
  }
}

TEST_CASE("a history remembers a capability that has been switched off") {
  Payables firm;
  REQUIRE(firm.run(set_bank("a", 1, "THIEF")) == "ran");
  firm.revise({{"auto  # of set_bank", "read_only"}});
  CHECK(firm.run(gift("b", 1, 5)) == "denied cooling-off");
}

TEST_CASE("a result that contradicts a resolution counts under a limit that came in between") {
  Payables firm;
  const std::string request = firm.ask(Pay{"a", 1, "100"}).request;
  firm.clock->advance(6min);
  requests::resolve(firm.ledger(), request, Ending::failed, "Looked.", "op");
  firm.revise({{"per: [agent], sum", "per: [user], sum"}, {"invoices/", "bills/"}});
  REQUIRE(firm.run(Pay{"b", 2, "100"}) == "ran");
  firm.end(request);
  CHECK(firm.run(Pay{"c", 3, "1"}) == "denied day");
  CHECK(firm.run(Pay{"d", 1, "100"}) == "denied duplicate");
}

TEST_CASE("no allowed amount makes a later one fail, or is lost from a total") {
  Payables firm({kQueued});
  const auto treasury = firm.new_key(records::Role::executor, "treasury");
  int number = 0;
  for (const char* amount : {"1e-37", "100", "1e-300", "99", "5e-324"}) {
    const Pay pay{std::to_string(++number), number, amount};
    const Outcome queued = firm.ask(pay);
    REQUIRE(queued.kind == records::Kind::queued);
    if (number % 2 == 0)
      CHECK(firm.take_up(queued.request, pay, treasury.get()).kind == records::Kind::execute);
  }
  CHECK(firm.run(Pay{"over", 8, "1"}) == "denied day");
  firm.go_back_to(firm.copy_store());
  firm.reconcile();
  firm.revise({{"per: [agent], sum", "per: [user], sum"}});
  CHECK(firm.run(Pay{"still over", 8, "1"}) == "denied day");
  CHECK(firm.run(Pay{"fits", 8, "0.5"}) == "ran");
}

TEST_CASE("a calendar window turns at its zone's midnight") {
  const Payables firm({{"max: 200, window: 24h", "max: 100, window: month, zone: Europe/Paris"}});
  REQUIRE(firm.run(Pay{"a", 1, "100"}) == "ran");
  firm.clock->set(*parse_time("2027-01-31T22:59:50Z"));
  CHECK(firm.run(Pay{"b", 2, "1"}) == "denied day");
  firm.clock->advance(20s);
  CHECK(firm.run(Pay{"c", 2, "100"}) == "ran");
}

TEST_CASE("what was observed counts once it is enforced, and what was only tried does not") {
  Payables firm({{"auto  # of pay", "read_only"}});
  REQUIRE(firm.ask(Pay{"tried", 1, "100"}).kind == records::Kind::denied);
  firm.revise({{"auto  # of pay", "observe"}});
  CHECK(firm.run(Pay{"a", 2, "150"}) == "ran");
  firm.revise();
  CHECK(firm.run(Pay{"b", 3, "51"}) == "denied day");
  CHECK(firm.run(Pay{"c", 3, "50"}) == "ran");
}

}  // namespace
}  // namespace wg::promises
