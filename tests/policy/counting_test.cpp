// Budgets, histories, lists, tenants and tiers, on the billing example.
#include <map>
#include <random>

#include "policy/samples.hpp"
#include "policy/succession.hpp"

namespace wg::policy {
namespace {

using Tallies = std::map<std::pair<std::string, std::string>, Sum>;

// Keeps the totals that a gate would, for ever, and holds `count_again` to each request.
struct Books {
  explicit Books(const std::string& text) : policy(load(text, "p.yaml")) {}

  // Such as "deny goodwill". What is allowed runs, as does what waits if it is `approved`.
  std::string ask(const char* name, const std::string& args_text, const char* facts_text = "{}",
                  bool approved = false) {
    const Capability& capability = *policy->find(name);
    const json::Value args = testing::J(args_text);
    const json::Value facts = testing::J(facts_text);
    const std::string claim = target_of(capability, args, user).value_or(Target()).claim;
    json::Value history = json::Object();
    const Inputs inputs{args, facts, user, "billing-agent", claim, {}, tenant, &history};
    for (const Lookup& lookup : history_of(capability, inputs)) {
      history.object().set(lookup.name, total(lookup.counter, lookup.scope));
    }
    const Assessment assessment = assess(capability, inputs);
    std::vector<Decimal> read;
    read.reserve(assessment.demands.size());
    for (const Demand& demand : assessment.demands)
      read.push_back(total(demand.limit->counter, demand.scope));
    const Verdict verdict = judge(capability, assessment, read);
    if (assessment.errors.empty())
      check_recount(capability, assessment,
                    {args, facts, user, inputs.agent, "old/name", {}, tenant});
    if (verdict.otherwise == Answer::allow || verdict.answer == Answer::allow ||
        (approved && verdict.answer == Answer::approval)) {
      for (const Count& count : assessment.counts)
        totals[{std::string(count.counter), count.scope}] += count.amount;
    }
    needed = requirements_of(capability, verdict.reasons);
    std::string out = std::array{"allow", "approval", "deny"}[static_cast<int>(verdict.answer)];
    for (const Reason& reason : verdict.reasons)
      out += " " + (reason.rule.empty() ? reason.code : reason.rule);
    return out;
  }

  void check_recount(const Capability& capability, const Assessment& assessment,
                     const Inputs& logged) const {
    Tallies first, again;
    for (const Count& count : assessment.counts) {
      CHECK(first.emplace(std::pair(count.counter, count.scope), count.amount).second);
    }
    for (const auto& [name, counter] : policy->counters) {
      for (const Count& count :
           count_again(capability, name, logged).value_or(std::vector<Count>())) {
        CHECK(std::count(counter.capabilities.begin(), counter.capabilities.end(),
                         capability.name) == 1);
        again[{name, count.scope}] += count.amount;
      }
    }
    CHECK((first == again));
  }

  Decimal total(std::string_view counter, const std::string& scope) {
    return totals[{std::string(counter), scope}].rounded_up();
  }

  std::string credit(int invoice, int amount, bool approved = false) {
    return ask("credit", fmt::format(R"({{"invoice":{},"amount":{}}})", invoice, amount),
               R"({"customer":"7","age_hours":1})", approved);
  }
  std::string payout(int amount) {
    return ask("payout", fmt::format(R"({{"amount":{}}})", amount));
  }
  std::string change_bank() { return ask("change_bank", R"({"iban":"FR1"})", "{}", true); }
  std::string set_prices(const std::vector<std::pair<int, int>>& prices) {
    std::string items;
    for (const auto& [sku, price] : prices)
      items += fmt::format(R"({}{{"sku":"s{}","price":{}}})", items.empty() ? "" : ",", sku, price);
    return ask("set_prices", R"({"items":[)" + items + "]}",
               R"({"prices":{"s1":100,"s2":100,"s3":100}})");
  }

  std::shared_ptr<const Policy> policy;
  std::optional<User> user = User{"7"};
  std::string tenant = "acme";
  Tallies totals;
  std::vector<Requirement> needed;
};

std::string billing_with(std::string_view from, std::string_view to) {
  return edited(billing_text(), from, to);
}

TEST_CASE("capabilities share a budget, within a tenant") {
  Books books(billing_text());
  CHECK(books.credit(1, 600, true) == "approval supervised finance");
  CHECK(books.payout(401) == "deny goodwill");
  CHECK(books.payout(400) == "allow rest");
  CHECK(books.credit(2, 1) == "deny goodwill");
  books.tenant = "other";
  CHECK(books.credit(1, 1) == "allow rest");
  CHECK(books.total(books.policy->find("credit")->limits.at(3).counter, R"(["billing-agent"])") ==
        Decimal(601));
  books.tenant = "";
  CHECK(books.credit(3, 1) == "deny supervised finance goodwill");
}

TEST_CASE("a budget matches a number with its text, and counts each measure once") {
  Books numbered(billing_with("per: [facts.customer]", "per: [args.invoice]"));
  CHECK(numbered.payout(1000) == "allow rest");
  CHECK(numbered.credit(7, 1) == "deny goodwill");
  const auto with = [](const std::string& sum) {
    const std::string first = "      - {id: goodwill, budget: goodwill, per: [user.id]";
    return Books(billing_with(first, "      - {id: more, budget: goodwill, per: [user], sum: " +
                                         sum + ", max: 2000, window: 1h}\n" + first));
  };
  CHECK(with("args.amount").payout(1000) == "allow rest");
  CHECK(with("2").payout(998) == "allow rest");
  CHECK(with("2").payout(999) == "deny goodwill");
}

TEST_CASE("a trial sees what others spend and did, and they see nothing of it") {
  Books books(billing_with("mode: auto", "mode: read_only"));
  CHECK(books.credit(1, 40) == "deny read_only rest");
  CHECK(books.payout(950) == "allow rest");
  CHECK(books.credit(2, 11) == "deny read_only goodwill");
  CHECK(books.payout(50) == "allow rest");
  Books tried(edited(billing_with("mode: auto\n    reversible", "mode: read_only\n    reversible"),
                     "approval: true, by: user", "allow: true"));
  CHECK(tried.change_bank() == "deny read_only confirm");
  CHECK(tried.payout(1) == "allow rest");
}

TEST_CASE("every tier that matches must approve") {
  const Requirement supervisor{{"supervisor"}};
  const Requirement finance{{"finance"}, 2};
  Books books(billing_text());
  books.credit(1, 150, true);
  CHECK(books.needed == std::vector{supervisor});
  books.credit(1, 150);
  CHECK(books.needed == std::vector{supervisor, finance});
  books.change_bank();
  CHECK(books.needed == std::vector{Requirement{.by_user = true}});
  const Capability& credit = *books.policy->find("credit");
  CHECK(requirements_of(credit, {{"limit", "gone"}, {"rule", "gone too"}}) ==
        std::vector{supervisor});
  CHECK(all_requirements(credit) == std::vector{supervisor, finance});
  CHECK(requirements_of(*books.policy->find("payout"), {{"rule", "gone"}}).empty());
}

TEST_CASE("a rule sees what another capability did") {
  Books books(billing_text());
  books.change_bank();
  CHECK(books.payout(1) == "deny cooling-off");
  books.tenant = "other";
  CHECK(books.payout(1) == "allow rest");
  books.tenant = "acme";
  books.user = User{"8"};
  CHECK(books.payout(1) == "allow rest");
}

TEST_CASE("a limit applies to each item, and items with one key add up") {
  for (const char* per : {"each: args.items, per: [item.sku]", "each: args.items, per: [resource]",
                          "each: 'args.items.map(i, i.sku)', per: [item]",
                          "each: 'args.items.filter(i, i.price > 0)', per: [item.sku]"}) {
    Books books(billing_with("each: args.items, per: [item.sku]", per));
    CHECK(books.set_prices({{1, 95}, {1, 91}}) == "approval once-a-day");
    CHECK(books.set_prices({{1, 95}, {2, 95}}) == "allow rest");
    CHECK(books.set_prices({{1, 99}, {2, 99}, {3, 99}}) == "approval once-a-day");
    CHECK(books.set_prices({{3, 99}}) == "allow rest");
  }
  Books plain(billing_with("each: args.items, per: [item.sku]", "per: [resource]"));
  CHECK(plain.set_prices({{1, 95}, {1, 91}, {2, 95}}) == "allow rest");
  CHECK(plain.set_prices({{3, 95}, {2, 96}}) == "approval once-a-day");
  Books negative(billing_with("per: [item.sku], max: 1", "sum: item.price - 100, max: 1"));
  CHECK(negative.set_prices({{1, 105}, {2, 95}}) == "deny once-a-day");
}

TEST_CASE("each resource of a list is judged by its own history") {
  const auto with = [](const std::string& rule) {
    const std::string read = R"(  read_price:
    effect: read
    agents: [billing-agent]
    roles: [pricing]
    resource: skus/{sku}
    args: {properties: {sku: {enum: [s1, s2]}}, required: [sku]}
    rules: [{id: any, allow: true}]
)";
    Books books(billing_with("      - {id: rest, allow: true}\n    limits:\n      - {id: once",
                             rule + "\n    limits:\n      - {id: once") +
                "    history: {reads: {of: [read_price], same: [resource, user], within: 1h}}\n" +
                read);
    for (int i = 0; i < 3; ++i) books.ask("read_price", R"({"sku":"s1"})");
    return books;
  };
  Books allowing = with("      - {id: seen, allow: history.reads > 0}");
  CHECK(allowing.set_prices({{1, 95}, {2, 95}}) == "deny no_rule");
  allowing.ask("read_price", R"({"sku":"s2"})");
  CHECK(allowing.set_prices({{1, 95}, {2, 95}}) == "allow seen");
  Books denying =
      with("      - {id: unseen, deny: history.reads == 0}\n      - {id: rest, allow: true}");
  CHECK(denying.set_prices({{1, 95}, {2, 95}}) == "deny unseen");
  CHECK(denying.set_prices({{1, 95}}) == "allow rest");
}

TEST_CASE("no mix of requests passes a budget, and the log gives the same counts") {
  std::mt19937_64 random(testing::seed());
  Books books(billing_text());
  std::map<std::string, int> spent;
  for (int step = 0; step < 300; ++step) {
    books.tenant = "t" + std::to_string(random() % 6);
    const int amount = 1 + static_cast<int>(random() % 150);
    const int other = 1 + static_cast<int>(random() % 3);
    if (random() % 5 == 0) books.set_prices({{other, amount}, {1, 100}});
    const std::string answer =
        random() % 2 == 0 ? books.credit(other, amount, true) : books.payout(amount);
    const bool fits = spent[books.tenant] + amount <= 1000;
    CHECK(fits == (answer != "deny goodwill"));
    if (fits) spent[books.tenant] += amount;
  }
}

}  // namespace
}  // namespace wg::policy
