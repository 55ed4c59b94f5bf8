// One party's noise stops nobody else, and fills no disk.
#include "promises/payables.hpp"
#include "requests/closures.hpp"

namespace wg::promises {
namespace {

Pay large_by(std::string user, int number, int invoice) {
  return {.id = fmt::format("{}-{}", user, number),
          .invoice = invoice,
          .amount = std::to_string(101 + number),
          .user = {std::move(user), {"staff"}}};
}

TEST_CASE("caps on a user and on a resource come before the agent's, and the doctor reports them") {
  const Payables firm(
      {kQueued, kNoDayLimit, {"roles: [manager]", "roles: [manager], max_waiting: 50"}});
  int waiting = 0;
  for (int i = 0; i < 12; ++i)
    waiting += firm.run(large_by("noisy", i, 1)) == "needs_approval large" ? 1 : 0;
  CHECK(waiting == 5);
  CHECK(firm.run(large_by("noisy", 20, 1)) == "denied max_waiting_per_resource");
  CHECK_CONTAINS(firm.troubles(), "max_waiting_per_resource");
  for (int i = 30; i < 35; ++i) CHECK(firm.run(large_by("noisy", i, i)) == "needs_approval large");
  CHECK(firm.run(large_by("noisy", 40, 40)) == "denied max_waiting_per_user");

  CHECK(firm.run(large_by("quiet", 50, 1)) == "needs_approval large");
  CHECK(firm.ask(Pay{.id = "small", .user = {"noisy", {"staff"}}}).kind == records::Kind::queued);
  firm.clock->advance(25h);
  CHECK(firm.run(large_by("noisy", 60, 1)) == "needs_approval large");
}

TEST_CASE("what is queued counts against limits, can be cancelled, and lapses") {
  const Payables firm({kQueued, {"max: 200, window: 24h", "max: 100, window: 30d"}});
  const auto treasury = firm.new_key(records::Role::executor, "treasury");
  const auto pay = [](int number) { return Pay{std::to_string(number), number, "49"}; };
  const std::string first = firm.ask(pay(1)).request;
  const std::string second = firm.ask(pay(2)).request;
  CHECK(firm.run(pay(3)) == "denied day");

  requests::cancel(firm.ledger(), first, "", "op");
  const auto stranger = firm.new_key(records::Role::agent, "stranger");
  const auto cancel_by = [&](const crypto::Signer& key) {
    return error_of([&] {
      requests::cancel_signed(firm.ledger(),
                              requests::sign_cancellation(key, second, firm.clock->now()));
    });
  };
  CHECK_CONTAINS(cancel_by(*stranger), "another agent's");
  CHECK(cancel_by(*firm.agent) == "no error");
  CHECK(told(firm.take_up(second, pay(2), treasury.get())) == "denied cancelled");

  const std::string lapses = firm.ask(pay(4)).request;
  const std::string starts = firm.ask(pay(5)).request;
  REQUIRE(firm.take_up(starts, pay(5), treasury.get()).kind == records::Kind::execute);
  CHECK_CONTAINS(error_of([&] { requests::cancel(firm.ledger(), starts, "", "op"); }),
                 "is running");
  firm.ledger().catch_up();
  firm.clock->advance(25h);
  CHECK(firm.ask(pay(6)).kind == records::Kind::queued);
  CHECK(firm.run(pay(7)) == "denied day");
  CHECK(told(firm.take_up(lapses, pay(4), treasury.get())) == "denied lapsed");
}

TEST_CASE("a write that a fence puts back in the queue still counts") {
  const Payables firm({kQueued});
  const auto treasury = firm.new_key(records::Role::executor, "treasury");
  Ask pay = Pay{"a", 1, "100"};
  pay.marker = requests::Marker::written;
  const Outcome started = firm.take_up(firm.ask(pay).request, pay, treasury.get());
  firm.clock->advance(6min);
  firm.gate->settle_by_marker({started.request, started.marker.value(), started.marker.value()});
  CHECK(firm.ask(Pay{"b", 2, "100"}).kind == records::Kind::queued);
  CHECK(firm.run(Pay{"c", 3, "1"}) == "denied day");
  CHECK(firm.take_up(started.request, pay, treasury.get()).kind == records::Kind::execute);
}

// Each takes some twenty of an allowance's thousand records.
std::string bulky_facts(int due) {
  return fmt::format(R"({{"account": "{}", "due": {}, "age": 1}})", std::string(80000, 'x'), due);
}

TEST_CASE("a waiting request that keeps changing is logged within an allowance") {
  const Payables firm;
  Pay pay{"a", 1, "150"};
  const std::uint64_t before = firm.log_size();
  std::string request;
  for (int i = 0; i < 70; ++i) {
    pay.facts = bulky_facts(i);
    request = firm.ask(pay).request;
  }
  CHECK(firm.log_size() - before <= 52);
  // What the approver is shown is then out of date, and does not run.
  REQUIRE(firm.cast(*firm.boss, request) == "no error");
  CHECK(firm.run(pay) == "needs_approval large");
  firm.clock->advance(1min);
  firm.run(pay);
  CHECK(firm.card(request).at("facts").at("due") == J("69"));
}

TEST_CASE("each kind of refusal has its own allowance, a trial uses none, and no count is lost") {
  Payables firm({{"auto  # of gift", "read_only"}});
  firm.reopen();
  constexpr int kSent = 70;
  for (int i = 0; i < kSent; ++i) {
    firm.ask(Pay{fmt::format("over-{}", i), i, "500", "", bulky_facts(i)});
    firm.ask(gift(fmt::format("trial-{}", i), i, 5));
  }
  for (int i = 0; i < 120; ++i) firm.deliver("junk", Pay());
  firm.ask(Pay{.id = "real", .user = {"u-2", {"intern"}}});
  firm.reopen();

  std::map<std::string, std::int64_t> logged;
  std::map<std::string, std::int64_t> summed;
  for (const records::Record& record : firm.log()) {
    if (const auto* decision = record.as<records::Decision>())
      ++logged[decision->reasons.at(0).code];
    if (const auto* summary = record.as<records::Summary>()) {
      for (const json::Member& kind : summary->refusals)
        summed[kind.name] += kind.value.number().to_int().value();
    }
  }
  CHECK(summed["limit"] > 0);
  CHECK(logged["limit"] + summed["limit"] == kSent);
  CHECK(summed["malformed"] > 0);
  CHECK(logged["malformed"] + summed["malformed"] == 120);
  CHECK(logged["read_only"] == kSent);
  CHECK(logged["role_not_allowed"] == 1);
}

TEST_CASE("a trial in read_only keeps running totals, and counts an id once") {
  const Payables firm({{"auto  # of pay", "read_only"}});
  const auto otherwise = [&](const Pay& pay) {
    firm.clock->advance(10s);
    return firm.ask(pay).reasons.at(0).message;
  };
  CHECK_CONTAINS(otherwise({"a", 1, "60"}), "would be allowed");
  CHECK_CONTAINS(otherwise({"a", 1, "60"}), "would be allowed");
  CHECK_CONTAINS(otherwise({"b", 2, "100"}), "would be allowed");
  CHECK_CONTAINS(otherwise({"c", 3, "60"}), "would be denied");
}

TEST_CASE("a write that a doubt holds up is told which, and not to retry") {
  const Payables firm;
  const std::string doubt = firm.ask(set_prices("a", {{1, 5}, {2, 5}})).request;
  const Ask next = set_prices("b", {{2, 6}, {3, 6}});
  CHECK(firm.ask(next).retry_after == 1);
  firm.clock->advance(6min);
  const Outcome held = firm.ask(next);
  CHECK(told(held) == "busy held_by_doubt");
  CHECK_CONTAINS(held.reasons.at(0).message, doubt);
  CHECK_FALSE(held.retry_after.has_value());
  CHECK(firm.run(set_prices("c", {{3, 6}})) == "ran");
}

TEST_CASE("an approved request that a limit holds is not ready until the limit can clear") {
  const Payables firm({{"max: 200, window: 24h", "max: 200, window: 2h"}});
  const Pay large{"a", 1, "150"};
  const std::string request = firm.ask(large).request;
  firm.cast(*firm.boss, request);
  const Time spent = firm.clock->now();
  REQUIRE(firm.run(Pay{"b", 2, "100"}) == "ran");
  firm.clock->advance(1h);
  CHECK(firm.listed("ready").empty());
  CHECK(firm.card(request).at("held").at("by") == json::Value("day"));

  const Outcome held = firm.take_up(request, large);
  CHECK(std::chrono::abs(held.held.value().until.value() - (spent + 2h)) < 3s);
  const std::uint64_t size = firm.log_size();
  for (int i = 0; i < 5; ++i) CHECK(told(firm.take_up(request, large)) == "denied day");
  CHECK(firm.log_size() == size);
  firm.clock->advance(1h + 10s);
  CHECK(firm.listed("ready") == std::vector{request});
  CHECK(firm.take_up(request, large).kind == records::Kind::execute);
}

}  // namespace
}  // namespace wg::promises
