// A retry never runs twice, and a different write is never taken for one.
#include "admin/brake.hpp"
#include "audit/erase.hpp"
#include "json/canonical.hpp"
#include "promises/payables.hpp"
#include "requests/listing.hpp"

namespace wg::promises {
namespace {

TEST_CASE("sameness goes by typed value, at any depth") {
  const Payables firm({kNoDayLimit});
  int number = 0;
  for (const auto& [first, retry] :
       Edits{{"", R"(, "memo": null)"},
             {"", R"(, "urgent": false)"},
             {R"(, "on": "2027-02-01T10:00:00Z")", R"(, "on": "2027-02-01T12:00:00.000+02:00")"},
             {R"(, "batch": "0e9b6f0a-aaaa-4bbb-8ccc-0123456789ab")",
              R"(, "batch": "0E9B6F0A-AAAA-4BBB-8CCC-0123456789AB")"},
             {R"(, "route": {"at": "2027-02-01T10:00:00Z"})",
              R"(, "route": {"via": "sepa", "at": "2027-02-01T10:00:00+00:00"})"}}) {
    const std::string id = std::to_string(++number);
    CAPTURE(id);
    CHECK(firm.run(Pay{id, number, "60", first}) == "ran");
    CHECK(firm.run(Pay{id + "-retry", number, "6.0e1", retry}) == "denied duplicate");
  }
  CHECK(firm.run(Pay{"other", 1, "60", R"(, "memo": "")"}) == "ran");
}

TEST_CASE("duplicates and holds last through any activation, and its rollback") {
  const Edits::value_type moved{"invoices/{invoice}", "bills/{user.id}/{invoice}"};
  for (const Edits& edits : std::vector<Edits>{{{"# pay", "same_when: [amount]"}},
                                               {moved},
                                               {kRenamed},
                                               {kRenamed, moved},
                                               {{"# pay", "repeat_window: 1h"}},
                                               {{"default: sepa", "default: swift"}},
                                               {kTenants}}) {
    CAPTURE(edits.back().second);
    Payables firm;
    const auto pay = [&](std::string id, int invoice, std::string amount, bool renamed) {
      return of_tenant("north", Pay{.id = std::move(id),
                                    .invoice = invoice,
                                    .amount = std::move(amount),
                                    .more = R"(, "route": {})",
                                    .capability = renamed ? "settle" : "pay"});
    };
    REQUIRE(firm.run(pay("done", 1, "10", false)) == "ran");
    const std::string running = firm.ask(pay("running", 2, "10", false)).request;
    firm.revise(edits);
    const bool renamed = edits[0] == kRenamed;
    CHECK(firm.run(pay("b", 1, "10", renamed)) == "denied duplicate");
    CHECK(firm.run(pay("c", 2, "10", renamed)) == "denied duplicate");
    CHECK(firm.run(pay("d", 2, "11", renamed)) == "busy");
    firm.end(running);
    CHECK(firm.run(pay("d", 2, "11", renamed)) == "ran");
    firm.roll_back(1);
    CHECK(firm.run(pay("e", 2, "10", false)) == "denied duplicate");
    if (edits[0].first != "default: sepa")
      CHECK(firm.run(pay("f", 2, "11", false)) == "denied duplicate");
  }
}

TEST_CASE("an activation does not start the repeat window of a resolved write again") {
  Payables firm;
  const std::string request = firm.ask(Pay{.id = "a"}).request;
  firm.clock->advance(6min);
  requests::resolve(firm.ledger(), request, Ending::done, "Looked.", "op");
  firm.clock->advance(8min);
  firm.revise({{"invoices/", "bills/"}});
  CHECK(firm.run(Pay{.id = "b"}) == "denied duplicate");
  firm.clock->advance(3min);
  CHECK(firm.run(Pay{.id = "c"}) == "ran");
}

TEST_CASE("a request that waits under a name that is gone is no reason to deny its retry") {
  Payables firm;
  const Pay old{.id = "a", .amount = "150"};
  const std::string request = firm.ask(old).request;
  firm.revise({kRenamed});
  CHECK(firm.run(Pay{.id = "b", .amount = "150", .capability = "settle"}) ==
        "needs_approval large");
  CHECK(told(firm.take_up(request, old)) == "denied unknown_capability");
}

TEST_CASE("a request that waits is still known by its id after its resource is renamed") {
  Payables firm({kNoDayLimit});
  const Pay by_worker{"a", 1, "150"};
  const Pay by_agent{"b", 2, "150"};
  const std::string first = firm.ask(by_worker).request;
  const std::string second = firm.ask(by_agent).request;
  firm.cast(*firm.boss, first);
  firm.revise({kNoDayLimit, {"invoices/", "bills/"}});
  REQUIRE(told(firm.take_up(first, by_worker)).starts_with("execute"));
  firm.end(first);
  CHECK(firm.run(by_worker) == "replayed");

  CHECK(firm.run(by_agent) == "needs_approval large");
  CHECK(firm.run(Pay{"b", 2, "151"}) == "rejected id_reused");
  firm.cast(*firm.boss, second);
  CHECK(firm.run(by_agent) == "ran");
  firm.clock->advance(1h);
  CHECK(firm.run(by_agent) == "replayed");
}

TEST_CASE("an erased write is still known by its id after its resource is renamed") {
  Payables firm;
  REQUIRE(firm.run(Pay{.id = "a"}) == "ran");
  audit::erase(firm.ledger(), {.of = audit::Erasure::Of::user, .name = "u-1", .by = "op"});
  firm.clock->advance(48h);
  firm.revise({{"invoices/", "bills/"}}, true);
  CHECK(firm.run(Pay{.id = "a"}) == "replayed");
  CHECK(firm.run(Pay{.id = "a", .amount = "61"}) == "rejected id_reused");
}

TEST_CASE("a waiting request that a pause holds says so") {
  const Payables firm;
  const Pay large{"a", 1, "150"};
  firm.cast(*firm.boss, firm.ask(large).request);
  admin::pause(firm.ledger(), "", "op");
  CHECK(firm.ask(large).held.value().by == "paused");
  CHECK_FALSE(firm.ask(Pay{"b", 2}).held);
}

TEST_CASE("a tenant's approver is shown no total that has other tenants' amounts") {
  const Payables firm({kTenants, kNoDayLimit});
  REQUIRE(firm.run(of_tenant("south", Pay{"a", 1, "77"})) == "ran");
  const std::string request = firm.ask(of_tenant("north", Pay{"b", 1, "150"})).request;
  for (const char* member : {"totals", "totals_now"}) {
    const auto shown = [&](std::string_view tenant) {
      return json::canonical(requests::review(firm.ledger(), request, {}, tenant).at(member));
    };
    CHECK_CONTAINS(shown(""), R"("total":77)");
    CHECK(shown("north").find(R"("total":77)") == std::string::npos);
  }
}

TEST_CASE("a duplicate says what became of the request that it repeats") {
  const Payables firm;
  const Pay first{.id = "a", .amount = "150"};
  const std::string request = firm.ask(first).request;
  int number = 0;
  const auto state = [&] {
    const Outcome outcome = firm.ask(Pay{.id = std::to_string(++number), .amount = "150"});
    REQUIRE(outcome.earlier.value().request == request);
    return outcome.earlier.value().state + ": " + outcome.reasons.at(0).message;
  };
  CHECK(state().starts_with("waiting"));
  firm.cast(*firm.boss, request);
  CHECK(state().starts_with("approved"));
  CHECK_CONTAINS(state(), "will run");
  firm.take_up(request, first);
  CHECK(state().starts_with("running"));
  firm.clock->advance(6min);
  CHECK(state().starts_with("in_doubt"));
  firm.end(request);
  CHECK(state().starts_with("done"));
}

TEST_CASE("only a repeat of a resource's latest write is a duplicate, where it overwrites") {
  Payables firm;
  CHECK(firm.run(set_bank("1", 1, "A")) == "ran");
  CHECK(firm.run(set_bank("2", 1, "A")) == "denied duplicate");
  const std::string running = firm.ask(set_bank("3", 1, "B")).request;
  CHECK(firm.run(set_bank("4", 1, "A")) == "busy");
  firm.end(running);
  CHECK(firm.run(set_bank("4", 1, "A")) == "ran");

  CHECK(firm.run(set_prices("5", {{1, 10}, {2, 10}})) == "ran");
  CHECK(firm.run(set_prices("6", {{2, 10}, {1, 10}})) == "denied duplicate");
  CHECK(firm.run(set_prices("7", {{2, 20}})) == "ran");
  CHECK(firm.run(set_prices("8", {{1, 10}, {2, 10}})) == "ran");
}

TEST_CASE("a write that omits an argument is no duplicate of one whose policy ignored it") {
  for (const char* wider : {"same_when: [memo, amount, invoice]", ""}) {
    CAPTURE(wider);
    Payables firm({{"# pay", "same_when: [invoice, amount]"}});
    REQUIRE(firm.run(Pay{"first", 1, "10", R"(, "memo": "rent")"}) == "ran");
    firm.revise({{"# pay", wider}});
    CHECK(firm.run(Pay{"retry", 1, "10", R"(, "memo": "rent")"}) == "denied duplicate");
    CHECK(firm.run(Pay{"other", 1, "10"}) == "ran");
    CHECK(firm.run(Pay{"other-retry", 1, "10"}) == "denied duplicate");
  }
}

TEST_CASE("an activation leaves a resource's latest write the latest") {
  const Edits::value_type no_cooling{"changes > 0", "changes > 99"};
  Payables firm({no_cooling});
  REQUIRE(firm.run(set_bank("1", 1, "A")) == "ran");
  firm.clock->advance(10s);
  REQUIRE(firm.run(gift("2", 1, 5)) == "ran");
  const std::string resolved = firm.ask(set_bank("3", 2, "A")).request;
  firm.clock->advance(6min);
  requests::resolve(firm.ledger(), resolved, Ending::done, "Looked.", "op");
  REQUIRE(firm.run(set_bank("4", 2, "B")) == "ran");
  firm.revise({no_cooling, {"# set_bank", "same_when: [iban]"}});
  CHECK(firm.run(set_bank("5", 1, "A")) == "ran");
  firm.revise({no_cooling, {"suppliers/", "vendors/"}});
  CHECK(firm.run(set_bank("6", 2, "B")) == "denied duplicate");
  CHECK(firm.run(set_bank("7", 2, "A")) == "ran");
}

TEST_CASE("an approver sees that the same write was declined, also after an activation") {
  Payables firm;
  const std::string declined = firm.ask(Pay{.id = "a", .amount = "150"}).request;
  REQUIRE(firm.cast(*firm.boss, declined, false) == "no error");
  firm.clock->advance(48h);
  firm.revise({{"invoices/", "bills/"}});
  const Outcome again = firm.ask(Pay{"b", 1, "150", R"(, "memo": null)"});
  const json::Value before = firm.card(again.request).at("declined_before");
  CHECK(before.at("request") == json::Value(declined));
  CHECK(before.at("by") == json::Value("boss"));
}

TEST_CASE("a tenant's id stays its own, and stays used, when the policy loses its tenants") {
  Payables firm({kTenants});
  REQUIRE(firm.run(of_tenant("north", Pay{.id = "a", .amount = "500"})) == "denied day");
  const Ask south = of_tenant("south", Pay{.id = "a", .amount = "500"});
  firm.revise({kTenants, kNoDayLimit, {"> 100", "> 1000"}});
  REQUIRE(firm.run(south) == "ran");
  firm.revise({kNoDayLimit, {"> 100", "> 1000"}});
  firm.clock->advance(1h);
  CHECK(firm.run(south) == "replayed");
}

TEST_CASE("a tenant is never given the result of another's request from before it had tenants") {
  Payables firm;
  const Outcome first = firm.ask(of_tenant("north", Pay{.id = "a"}));
  firm.end(first.request);
  firm.revise({kTenants});
  CHECK(firm.run(of_tenant("north", Pay{.id = "a"})) == "replayed");
  const Outcome other = firm.ask(of_tenant("south", Pay{.id = "a"}));
  CHECK(told(other) == "rejected id_reused");
  CHECK(other.request.empty());
}

}  // namespace
}  // namespace wg::promises
