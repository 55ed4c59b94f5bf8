#include "policy/checklist.hpp"

#include <functional>
#include <random>

#include "json/canonical.hpp"
#include "policy/catalog.hpp"
#include "policy/exposure.hpp"
#include "policy/mapping.hpp"
#include "policy/program.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

std::string most_of_amount(const std::string& text, const char* capability = "pay") {
  const Exposure amount = daily_exposure(*load(text, "")->find(capability)).at(1);
  CHECK(amount.of == "args.amount");
  return amount.most ? amount.most->to_string() : "unbounded";
}

TEST_CASE("the examples are ready to go live") {
  for (const std::string& example : kExamples) {
    const json::Value report = checklist(*load(testing::project_file(example + ".yaml"), example));
    CHECK_MESSAGE(report.at("warnings") == 0, report);
  }
  const auto small = load(testing::project_file("examples/python/policy.yaml"), "");
  CHECK(small->find("propose_refund")->program->subject);
}

TEST_CASE("open and unbounded arguments are named") {
  const std::string report = json::canonical(checklist(
      *load(pay_with("        region:",
                     "        extra: {type: object, additionalProperties: true}\n"
                     "        tags: {type: array, items: {type: string, pattern: '^[a-z]+$'}}\n"
                     "        region:"),
            "")));
  for (const char* gap : {"args.extra takes undeclared members", "args.amount has no minimum",
                          "args.region has no maxLength", "args.tags has no maxItems",
                          "args.tags[] has no maxLength"}) {
    CHECK_CONTAINS(report, gap);
  }
}

TEST_CASE("the most that one agent can spend in a day") {
  CHECK(most_of_amount(refund_text(), "propose_refund") == "5000");
  CHECK(most_of_amount(pay_with("24h", "1h")) == "2400");
  CHECK(most_of_amount(pay_with("24h", "7h")) == "400");
  CHECK(most_of_amount(pay_with("24h", "forever")) == "100");
  CHECK(most_of_amount(pay_with("mode: auto", "mode: read_only")) == "0");
  CHECK(most_of_amount(pay_with("[agent]", "[resource]")) == "unbounded");
  CHECK(most_of_amount(pay_with("[agent]", "[user]")) == "unbounded");
  CHECK(most_of_amount(
            edited(pay_with("[agent]", "[resource]"), "minimum: 1", "enum: [1, 2, 3]")) == "300");
  const std::string counted = pay_with("sum: args.amount, ", "");
  CHECK(most_of_amount(counted) == "5000");
  CHECK(most_of_amount(edited(counted, "< 50", "< 50 || args.account == 1")) == "unbounded");
  CHECK(most_of_amount(edited(counted, "    limits:",
                              "      - {id: a, deny: 20 < args.amount}\n    limits:")) == "2000");
}

// With ten requests a day, `schema` for the argument x, and `rules` in place of the usual ones.
std::string with_x(const std::string& schema, const std::string& rules) {
  std::string text = pay_with("amount: {type: number}", "x: " + schema);
  text = edited(text, "[account, amount]", "[account, x]");
  text = edited(text, "sum: args.amount, max: 100", "max: 10");
  return edited(text, "{id: small, allow: args.amount < 50}", rules);
}

// "OF MOST; " for each exposure after the requests.
std::string exposures(const std::string& text) {
  std::string lines;
  for (const Exposure& exposure : daily_exposure(*load(text, "")->find("pay"))) {
    if (exposure.of == "requests") continue;
    lines += exposure.of + " " + (exposure.most ? exposure.most->to_string() : "unbounded") + "; ";
  }
  return lines;
}

std::string most_where(const std::string& schema, const std::string& condition) {
  return exposures(with_x(schema, "{id: a, allow: '" + condition + "'}"));
}

std::string warnings(const std::string& text) {
  const json::Value report = checklist(*load(text, ""));
  std::string lines;
  for (const json::Value& check : report.at("capabilities").array()[0].at("checks").array()) {
    if (check.at("ok") == false) lines += check.at("detail").string() + "\n";
  }
  return lines;
}

TEST_CASE("amounts are found in integers, text, members and lists") {
  CHECK(most_where("{type: integer}", "args.x < 5000") == "args.x 49990; ");
  CHECK(most_where("{type: integer}", "args.x != 7").empty());
  CHECK(most_where("{type: string}", "decimal(args.x) <= 50") == "args.x 500; ");
  CHECK(most_where("{type: string}", "size(args.x) <= 50").empty());
  CHECK(most_where("{type: number, enum: [5, 20]}", "true") == "args.x 200; ");
  CHECK(most_where("{type: object, properties: {cents: {type: integer, maximum: 9}, "
                   "price_id: {type: integer}}}",
                   "true") == "args.x.cents 90; ");
  const std::string lines =
      "{type: array, maxItems: 3, items: {type: object, required: [n, at], "
      "properties: {n: {type: integer}, at: {type: integer}}}}";
  CHECK(most_where(lines, "args.x.all(l, l.n <= 7)") == "args.x[].n 210; ");
  CHECK(most_where(lines, "!args.x.exists(l, l.n > 7)") == "args.x[].n 210; ");
  CHECK(most_where(lines, "args.x.exists(l, l.n <= 7)") == "args.x[].n unbounded; ");
  CHECK(most_where(edited(lines, "maxItems: 3, ", ""), "args.x.all(l, l.n <= 7)") ==
        "args.x[].n unbounded; ");
  CHECK(most_where("{type: array, maxItems: 2, items: {type: number}}", "args.x[0] < 7") ==
        "args.x[] unbounded; ");
}

TEST_CASE("a bound follows the logic of the rules, and the branches of a limit") {
  const std::string cents = "{type: number, multipleOf: 0.01}";
  CHECK(most_where(cents, "args.x < 50") == "args.x 499.9; ");
  CHECK(most_where(cents, "args.x <= 5 || (args.account == 1 && args.x <= 9)") == "args.x 90; ");
  CHECK(most_where("{type: [number, 'null']}", "!has(args.x) || args.x <= 5") == "args.x 50; ");
  CHECK(most_of_amount(pay_with("max: 100", "max: 'args.account == 1 ? 300 : 100'")) == "300");
  CHECK(most_of_amount(pay_with("max: 100", R"(max: '{"a": 7, "b": 9}[agent] * 2')")) == "18");
  CHECK(most_of_amount(pay_with("max: 100", "max: args.account")) == "unbounded");
  CHECK(exposures(pay_with("sum: args.amount", "sum: 'args.account == 1 ? args.amount : 0'"))
            .ends_with("100; args.amount unbounded; "));
}

TEST_CASE("a bound is seen through optionals and cel.bind") {
  const std::string maybe = "{type: [number, 'null'], minimum: 0}";
  CHECK(most_where(maybe, "args.?x.orValue(0) <= 5") == "args.x 50; ");
  CHECK(most_where(maybe, "!args.?x.hasValue() || args.?x.value() <= 5") == "args.x 50; ");
  CHECK(most_where(maybe, "cel.bind(n, args.?x.orValue(0), cel.bind(top, 7, n <= top))") ==
        "args.x 70; ");
  CHECK(most_where(maybe, "cel.bind(large, args.?x.orValue(0) > 5, !large)") == "args.x 50; ");
  CHECK(most_where(maybe, "cel.bind(n, args.?x.orValue(0), args.account <= 5 && n > 1)")
            .ends_with("args.x unbounded; "));
  CHECK(most_where("{type: [array, 'null'], maxItems: 2, items: {type: number}}",
                   "args.?x.orValue([]).all(i, cel.bind(n, i, n <= 3))") == "args.x[] 60; ");
  CHECK(most_of_amount(pay_with("max: 100", "max: 'cel.bind(n, 20, n * 2)'")) == "40");
  const std::string fact = pay_with(
      "    rules:", "    facts: {properties: {top: {type: number, maximum: 70}}}\n    rules:");
  CHECK(most_of_amount(edited(fact, "max: 100", "max: 'facts.?top.orValue(5)'")) == "70");
  CHECK(most_of_amount(edited(fact, "max: 100", "max: 'facts.?top.orValue(90)'")) == "90");

  std::string doubling = "a";
  for (int depth = 0; depth < 14; ++depth)
    doubling = "cel.bind(a, a && a && a && a, " + doubling + ")";
  CHECK(most_where("{type: number}", "cel.bind(a, args.x < 5, " + doubling + ")") ==
        "args.x unbounded; ");
}

TEST_CASE("no request that the rules allow is above the bound") {
  std::mt19937_64 random(testing::seed());
  const std::function<std::string(int)> condition = [&](int depth) -> std::string {
    const std::string order = Words{"<", "<=", ">", ">=", "==", "!="}[random() % 6].data();
    const std::string number = std::to_string(random() % 12);
    switch (random() % (depth == 0 ? 3 : 8)) {
      case 0:
        return "args.x " + order + " " + number;
      case 1:
        return random() % 2 == 0
                   ? number + " " + order + " args.x"
                   : fmt::format("cel.bind(n, args.?x.orValue(3), {} {} n)", number, order);
      case 2:
        return "args.account == 1";
      case 3:
        return "!(" + condition(depth - 1) + ")";
      case 4:
        return fmt::format("({} ? {} : {})", condition(0), condition(depth - 1),
                           condition(depth - 1));
      case 5:
        return "(" + condition(depth - 1) + " || " + condition(depth - 1) + ")";
      default:
        return "(" + condition(depth - 1) + " && " + condition(depth - 1) + ")";
    }
  };
  int bounded = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string rules = fmt::format("{{id: a, allow: '{}'}}\n      - {{id: b, deny: '{}'}}",
                                          condition(2), condition(2));
    const auto policy = load(with_x("{type: number, multipleOf: 0.5}", rules), "");
    const Capability& pay = *policy->find("pay");
    const std::optional<Decimal> most = daily_exposure(pay).at(1).most;
    if (!most) continue;
    ++bounded;
    for (int tenfold = 0; tenfold < 140; tenfold += 5) {
      for (const int account : {1, 2}) {
        const json::Value args =
            testing::J(fmt::format(R"({{"account": {}, "x": {}e-1}})", account, tenfold));
        const Assessment ruled = assess(pay, {args, {}, std::nullopt, "bot", "accounts/1", {}});
        const auto any = [&](Answer answer) {
          return std::any_of(ruled.matches.begin(), ruled.matches.end(),
                             [&](const Rule* rule) { return rule->answer == answer; });
        };
        if (ruled.errors.empty() && !any(Answer::deny) && any(Answer::allow))
          CHECK_MESSAGE(Decimal(tenfold) <= *most, rules);
      }
    }
  }
  CHECK(bounded > 50);
}

TEST_CASE("the warnings are true") {
  const auto of = [](const std::string& schema, const std::string& condition) {
    const std::string text = with_x(schema, "{id: a, allow: '" + condition + "'}");
    return warnings(edited(text, "{type: string}\n      req", "{type: boolean}\n      req") +
                    "    subject: user.id\n");
  };
  CHECK(of("{type: string, pattern: '^[a+]{1,9}$|^b$'}", "true").empty());
  CHECK(of("{type: string, pattern: '^a|b$'}", "true") == "args.x has no maxLength\n");
  CHECK(of("{type: string, pattern: '^a{2,}$'}", "true") == "args.x has no maxLength\n");
  CHECK(of("{type: array, maxItems: 2, items: {type: number, minimum: 0}}", "args.x.all(n, n < 5)")
            .empty());
  CHECK(of("{enum: [open, closed]}", R"(args.x in ["open", "closed"])").empty());
  CHECK(of("{enum: [open, closed]}", R"(args.x != "closd")") ==
        "a tests args.x for \"closd\", which its enum lacks; did you mean \"closed\"?\n");
  CHECK_CONTAINS(of("{type: array, items: {enum: [admin]}}", R"("admn" in args.x)"),
                 "its enum lacks");
  CHECK_CONTAINS(warnings(pay_with("max: 100", "max: args.account * 2")),
                 "the agent chooses the max of day");
}

TEST_CASE("a constant resource, an empty object, observing and unowned text are warned of") {
  CHECK_CONTAINS(warnings(pay_with("accounts/{account}", "accounts")),
                 "every write is on accounts");
  CHECK_CONTAINS(warnings(pay_with("{type: string}", "{type: object}")),
                 "args.region can only be {}");
  CHECK_CONTAINS(
      warnings(pay_with("    rules:", "    facts: {properties: {a: {type: object}}}\n    rules:")),
      "facts.a can only be {}");
  CHECK_CONTAINS(warnings(pay_with("mode: auto", "mode: observe\n    accept_risk: Live.")),
                 "no rule or limit is enforced");
  CHECK_CONTAINS(warnings(pay_with("id: day,", "id: day, budget: all,")),
                 "no other capability names");
  const auto unowned = [](const char* schema) {
    return testing::contains(warnings(pay_with("{type: string}", schema)),
                             "would miss args.region");
  };
  CHECK(unowned("{type: string}"));
  CHECK(unowned("{type: array, items: {type: string, format: email}}"));
  CHECK(!unowned("{type: string, pattern: '^[a-z]+$'}"));
  CHECK(!unowned("{type: string, format: date}"));
  CHECK(!unowned("{enum: [north pole]}"));
}

TEST_CASE("a day's exposure knows periods, users, tenants and observing") {
  CHECK(most_of_amount(pay_with("24h", "month")) == "200");
  CHECK(most_of_amount(pay_with("24h", "day, zone: Asia/Tokyo")) == "200");
  CHECK(most_of_amount(pay_with("24h", "day, zone: Europe/Paris")) == "300");
  CHECK(most_of_amount(edited(pay_with("[agent]", "[resource]"), "{account}", "{user.id}")) ==
        "unbounded");
  const std::string tenants = pay_with("version: 1", "version: 1\ntenants: true");
  CHECK(most_of_amount(tenants) == "100");
  CHECK(most_of_amount(edited(tenants, "[agent]", "[args.amount > 5]")) == "unbounded");
  CHECK(most_of_amount(pay_with("mode: auto", "mode: observe\n    accept_risk: Live.")) ==
        "unbounded");
}

TEST_CASE("a day's exposure counts lists and shared budgets") {
  const std::string lines = with_x(
      "{type: array, maxItems: 3, items: {type: object, required: [n], "
      "properties: {n: {type: number, maximum: 7}}}}",
      "{id: a, allow: true}");
  CHECK(exposures(lines + "      - {id: b, each: args.x, sum: item.n, max: 500, window: 24h}\n") ==
        "item.n over args.x 210; ");
  CHECK(exposures(lines + "      - {id: b, each: args.x, max: 4, window: 24h}\n") ==
        "size(args.x) 4; args.x[].n 28; ");
  CHECK(exposures(lines + "      - {id: b, each: args.x, per: [item.n], max: 1, window: 24h}\n") ==
        "size(args.x) 30; args.x[].n 210; ");
  const auto billing = load(billing_text(), "");
  CHECK(daily_exposure(*billing->find("set_prices")).at(0).most == Decimal(5000));
  CHECK(budget_exposure(*billing).at("goodwill").most == Decimal(100'000));
  const auto shared = load(edited(edited(billing_text(), "per: [user.id]", "per: [agent]"),
                                  "per: [facts.customer]", "per: [agent]"),
                           "");
  CHECK(budget_exposure(*shared).at("goodwill").most == Decimal(2000));
  CHECK_CONTAINS(json::canonical(checklist(*shared)),
                 "the budget goodwill in all (credit, payout)");
}

TEST_CASE("a recursive schema has an answer") {
  std::string text = with_x("{$ref: '#/$defs/part'}", "{id: a, allow: true}");
  text = edited(text, "    args:\n",
                "    args:\n      $defs: {part: {type: object, properties: {cost: {type: number}, "
                "a: {$ref: '#/$defs/part'}, b: {$ref: '#/$defs/part'}}}}\n");
  CHECK(exposures(text).starts_with("args.x.cost unbounded; "));
}

TEST_CASE("a catalog has one agent's tools and none of their rules") {
  const auto policy = load(refund_text(), "");
  const json::Value tools = catalog(*policy, "support-agent");
  CHECK(tools.at("policy") == "shop@1");
  const json::Value& refund = tools.at("tools").array().at(1);
  CHECK(refund.at("name") == "propose_refund");
  CHECK(refund.at("resource") == "orders/{order_id}");
  CHECK(refund.at("input_schema").at("additionalProperties") == false);
  CHECK(!testing::contains(json::canonical(tools), "facts"));
  const json::Value payout =
      catalog(*load(billing_text(), ""), "billing-agent").at("tools").array().at(2);
  CHECK(payout.at("idempotent_for") == "1d");
  CHECK(payout.at("input_schema").at("properties").at("amount").at("maximum") == 20000);
  CHECK(catalog(*policy, "stranger").at("tools").array().empty());
}

}  // namespace
}  // namespace wg::policy
