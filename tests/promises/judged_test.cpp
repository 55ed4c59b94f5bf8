// What runs is what was judged, and what was approved.
#include "admin/brake.hpp"
#include "promises/payables.hpp"

namespace wg::promises {
namespace {

const Pay kLarge{.id = "a", .amount = "150"};

std::string approved(const Payables& firm, const Ask& ask) {
  const Outcome outcome = firm.ask(ask);
  REQUIRE(outcome.kind == records::Kind::needs_approval);
  REQUIRE(firm.cast(*firm.boss, outcome.request) == "no error");
  return outcome.request;
}

TEST_CASE("an approval ends when a fact that was shown changes, and the approver sees which") {
  const Payables firm;
  Pay pay = kLarge;
  pay.facts = R"({"account": "A", "due": 60, "age": 1, "lines": [{"net": 5}]})";
  const std::string request = approved(firm, pay);
  for (const auto& [facts, place] :
       Edits{{R"({"account": "B", "due": 60, "age": 1, "lines": [{"net": 5}]})", "facts.account"},
             {R"({"account": "B", "due": 9e4, "age": 1, "lines": [{"net": 5}]})", "facts.due"},
             {R"({"account": "B", "due": 9e4, "age": 1, "lines": [{"net": 6}]})",
              "facts.lines[0].net"},
             {R"({"account": "B", "due": 9e4, "age": 1})", "facts.lines"}}) {
    pay.facts = facts;
    const Outcome outcome = firm.take_up(request, pay);
    CHECK(told(outcome) == "needs_approval large");
    CHECK(outcome.changed == std::vector{place});
    const json::Value card = firm.card(request);
    CHECK(card.at("facts") == J(facts));
    CHECK(card.at("changed").array().at(0).at("what") == json::Value(place));
    CHECK(card.at("approvals").at("given") == J("[]"));
    REQUIRE(firm.cast(*firm.boss, request) == "no error");
  }
  pay.facts = R"({"age": 7, "due": 90000.0, "account": "B", "undeclared": 1})";
  CHECK(firm.run(pay) == "ran");
}

TEST_CASE("an approval ends when a volatile fact moves an amount that was shown") {
  const Payables firm({{"sum: args.amount, max: 200", "sum: args.amount * facts.age, max: 9000"}});
  Pay pay = kLarge;
  const std::string request = approved(firm, pay);
  pay.facts = R"({"account": "A", "due": 60, "age": 50})";
  CHECK(firm.take_up(request, pay).changed == std::vector<std::string>{"amounts.day"});
}

TEST_CASE("an approval that waits for its executor covers only what was shown") {
  const Payables firm({kQueued});
  const auto treasury = firm.new_key(records::Role::executor, "treasury");
  Pay pay = kLarge;
  const std::string request = approved(firm, pay);
  REQUIRE(firm.ask(pay).kind == records::Kind::queued);
  pay.facts = R"({"account": "B", "due": 60, "age": 1})";
  CHECK(told(firm.take_up(request, pay, treasury.get())) == "needs_approval large");
}

TEST_CASE("an approval outlasts a version that changes nothing that it covered") {
  Payables firm;
  const std::string request = approved(firm, kLarge);
  firm.revise({{"Set prices.", "Reworded."}, {"Pay an invoice.", "Pay."}});
  firm.revise({kNoDayLimit, {"invoices/", "bills/"}});
  firm.revise({{"id: day, per: [agent]", "id: daily, per: [user]"}});
  CHECK(firm.take_up(request, kLarge).kind == records::Kind::execute);
}

TEST_CASE("an approval ends with a new reason or default, and the request says which") {
  Payables firm;
  const std::string request = approved(firm, kLarge);
  firm.revise({{"approval: has(args.urgent) && args.urgent", "approval: facts.due > 1"}});
  CHECK(firm.take_up(request, kLarge).changed == std::vector<std::string>{"reasons.urgent"});
  REQUIRE(firm.cast(*firm.boss, request) == "no error");
  firm.revise({{"default: false", "default: true"}});
  CHECK(firm.take_up(request, kLarge).changed == std::vector<std::string>{"args.urgent"});
}

TEST_CASE("the active policy says who sees and decides") {
  Payables firm;
  const auto clerk = firm.new_approver("clerk", {"audit"});
  const std::string request = approved(firm, kLarge);
  firm.revise({{"roles: [manager]", "roles: [audit]"}});
  CHECK(firm.listed("waiting", {{"boss", {"manager"}}}).empty());
  CHECK(firm.listed("waiting", {{"clerk", {"audit"}}}) == std::vector{request});
  CHECK_CONTAINS(firm.cast(*firm.boss, request, false), "none of the roles");
  CHECK(told(firm.take_up(request, kLarge)) == "needs_approval large");
  CHECK(firm.cast(*clerk, request) == "no error");
  CHECK(firm.take_up(request, kLarge).kind == records::Kind::execute);
}

TEST_CASE("once a policy has tenants, only a request's own tenant decides it") {
  Payables firm;
  const auto north = firm.new_approver("nora", {"manager"}, "north");
  const auto south = firm.new_approver("sol", {"manager"}, "south");
  const Ask pay = of_tenant("north", kLarge);
  const std::string request = firm.ask(pay).request;
  REQUIRE(firm.cast(*south, request) == "no error");
  firm.revise({kTenants});
  CHECK(firm.listed("waiting", {{"sol", {"manager"}, "south"}}).empty());
  CHECK(firm.listed("ready") == std::vector{request});
  REQUIRE(told(firm.take_up(request, pay)) == "needs_approval large");
  CHECK(firm.listed("waiting", {{"nora", {"manager"}, "north"}}) == std::vector{request});
  CHECK(firm.listed("ready").empty());
  CHECK(firm.cast(*north, request) == "no error");
  CHECK(firm.take_up(request, pay).kind == records::Kind::execute);
}

TEST_CASE("a paused capability stays paused under a new name") {
  Payables firm;
  admin::pause(firm.ledger(), "pay", "op");
  firm.revise({kRenamed});
  CHECK(firm.run(Pay{.id = "a", .capability = "settle"}) == "denied paused");
  admin::unpause(firm.ledger(), "settle", false, "op");
  CHECK(firm.run(Pay{.id = "b", .capability = "settle"}) == "ran");
}

TEST_CASE("defaults are filled in before the rules, at any depth, and are what runs") {
  const Payables strict({{"default: false", "default: true"}});
  const Outcome waits = strict.ask(Pay{.id = "a"});
  CHECK(told(waits) == "needs_approval urgent");
  CHECK(strict.card(waits.request).at("args").at("urgent") == J("true"));

  const Outcome runs = strict.ask(Pay{"b", 2, "60", R"(, "urgent": false, "route": {})"});
  CHECK(runs.args ==
        J(R"({"invoice": 2, "amount": 60, "urgent": false, "route": {"via": "sepa"}})"));
}

TEST_CASE("a further attempt runs with the arguments of the first, whatever the defaults are now") {
  const Edits::value_type idempotent{"# pay", "idempotent_for: 24h"};
  Payables firm({idempotent});
  const Outcome first = firm.ask(Pay{.id = "a"});
  firm.revise({idempotent, {"default: false", "default: true"}});
  firm.clock->advance(6min);
  const Outcome second = firm.ask(Pay{.id = "a"});
  CHECK(second.attempt == 2U);
  CHECK(second.args == first.args);
}

}  // namespace
}  // namespace wg::promises
