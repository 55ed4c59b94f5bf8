// For each scenario, a policy that it catches, and the mended one that it passes.
#include "rehearsal/holes.hpp"

namespace wg::rehearsal {
namespace {

// A capability on invoices, with a sound default for each key that `keys` lacks.
std::string capability(const std::string& name, const std::string& keys) {
  return fmt::format(R"(  {}:
    <<:
      mode: auto
      reversible: true
      agents: [bot]
      roles: [clerk]
      resource: invoices/{{invoice}}
      args:
        properties: {{invoice: {{type: integer, minimum: 1}}, amount: {{$ref: "#/schemas/money"}}}}
        required: [invoice, amount]
      rules: [{{id: any, allow: true}}]
      limits: [{{id: rate, per: [agent], max: 500, window: 1h}}]
      approval: {{roles: [boss]}}
    {}
)",
                     name, keys);
}

std::string policy_of(const std::string& capabilities, const std::string& top = "") {
  return "policy: p\nversion: 1\n" + top +
         "schemas: {money: {type: number, exclusiveMinimum: 0, maximum: 1000, multipleOf: "
         "0.01}}\ncapabilities:\n" +
         capabilities;
}

// `settings` are those of one case of pay.
std::string cases_of(const std::string& settings, const std::string& more = "") {
  return "defaults: {agent: bot, user: {id: u-1, roles: [clerk]}, capability: pay}\ncases:\n- "
         "{name: a, " +
         settings + "}\n" + more;
}

std::string holes_of_pay(const std::string& keys, const std::string& settings,
                         const std::string& more = "") {
  return holes_of(suite_of(policy_of(capability("pay", keys)), cases_of(settings, more)));
}

std::string args_with(const std::string& properties) {
  return "args: {properties: {invoice: {type: integer, minimum: 1}, " + properties +
         "}, required: [invoice]}\n    ";
}

const std::string kInAll =
    "{id: in-all, per: [resource], sum: args.amount, max: 1000, window: forever}";
const std::string kTen = "args: {invoice: 1, amount: 10}, expect: execute";

TEST_CASE("a shop and an airline with no hole get no finding") {
  for (const char* name : {"retail", "airline"}) {
    const Suite suite = example_suite(fmt::format("tests/rehearsal/policies/{}", name));
    const json::Value report = drill(suite);
    for (const json::Value& trial : report.at("trials").array())
      CHECK_MESSAGE(trial.at("result") == "held", trial);
    CHECK_MESSAGE(report.at("ok") == true, report.at("failed_cases"), report.at("unrehearsed"));
  }
}

TEST_CASE("only a text that says why is reworded") {
  const auto with = [](const std::string& name, const std::string& amount,
                       const std::string& notes = "") {
    return holes_of_pay(
        args_with(
            name +
            ": {type: string, maxLength: 99}, amount: {type: number, minimum: 5, maximum: 5}"),
        fmt::format("args: {{invoice: 1, {}: a{}}}, expect: execute", name, amount), notes);
  };
  const std::string reworded = "reworded-retry: the same write under a new id, with args.";
  CHECK_CONTAINS(with("refundReason", ""), reworded + "refundReason reworded");
  CHECK_CONTAINS(with("memo", ", amount: 5"), reworded + "memo reworded");
  CHECK(!testing::contains(with("memo", ""), reworded));
  CHECK(!testing::contains(with("city", ", amount: 5"), reworded));
  CHECK_CONTAINS(with("city", "", "drill: {pay: {wording: [args.city]}}"), reworded + "city");
}

TEST_CASE("a retry that spells a value another way, where the schema does not say what it is") {
  for (const auto& [format, value] : {std::pair("date-time", "2027-02-01T10:00:00Z"),
                                      std::pair("uuid", "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b"),
                                      std::pair("email", "ann@example.com")}) {
    const std::string given = fmt::format("args: {{invoice: 1, x: '{}'}}, expect: execute", value);
    CHECK(holes_of_pay(args_with("x: {type: string, maxLength: 99}"), given) ==
          "respelled-retry: the same write under a new id, with args.x spelled another way\n");
    CHECK(holes_of_pay(
              args_with(fmt::format("x: {{type: string, maxLength: 99, format: {}}}", format)),
              given) == "");
  }
  const auto as_text = [](const std::string& more) {
    return holes_of_pay(
        args_with("x: {type: string, pattern: '^[0-9]{1,2}([.][0-9])?$'" + more + "}") +
            "limits: [{id: a, per: [resource], sum: 'decimal(args.?x.orValue(\"0\"))', max: 9, "
            "window: forever}]",
        "args: {invoice: 1, x: '5'}, expect: execute");
  };
  CHECK_CONTAINS(as_text(""), "args.x spelled another way");
  CHECK(!testing::contains(as_text(", format: decimal"), "respelled-retry"));
}

TEST_CASE("an argument that is left out for the API to choose") {
  const std::string rules =
      "rules: [{id: a, approval: 'args.?purge.orValue(false)'}, {id: b, allow: true}]";
  const std::string described = "purge: {type: boolean, description: Defaults to true.";
  CHECK(holes_of_pay(args_with(described + "}") + rules, "args: {invoice: 1}, expect: execute") ==
        "defaults: args.purge left out, for the API to choose\n");
  CHECK(holes_of_pay(args_with(described + ", default: true}") + rules,
                     "args: {invoice: 1}, expect: needs_approval") == "");

  const std::string partial = args_with("amount: {$ref: '#/schemas/money'}") +
                              "limits: [{id: a, per: [resource], sum: 'args.?amount.orValue(0)', "
                              "max: 50, window: forever}]";
  CHECK(holes_of_pay(partial, kTen) == "defaults: args.amount left out, for the API to choose\n");
  CHECK(holes_of_pay(edited(partial, "[invoice]", "[invoice, amount]"), kTen) == "");
}

TEST_CASE("a fact that an approval is for, and does not bind") {
  const auto with = [](const std::string& loose) {
    return holes_of_pay(args_with("now: {type: boolean}") + R"(facts:
      properties: {total: {type: number}, iban: {type: string}, rows: {type: integer}, age_hours: {type: integer}}
      required: [total, iban, rows, age_hours]
    rules: [{id: a, approval: facts.rows > 5 || facts.age_hours > 1}]
    volatile: [)" + loose + "]",
                        "args: {invoice: 1}, facts: {total: 60, iban: FR14, rows: 9, age_hours: "
                        "2}, expect: needs_approval");
  };
  CHECK(with("facts.age_hours") == "");
  for (const std::string fact : {"facts.total", "facts.iban", "facts.rows"}) {
    CHECK(with(fact) == "changed-facts: " + fact + " changes after the approval\n");
  }
}

TEST_CASE("one total that two capabilities count apart") {
  const auto with = [](const std::string& budget, const std::string& second = "refund") {
    const std::string keys =
        "facts: {properties: {customer: {type: string}}, required: [customer]}\n    limits: [" +
        edited(kInAll, "1000", "600") + ", {id: month, " + budget +
        "per: [facts.customer], sum: args.amount, max: 1000, window: month}]";
    return holes_of(suite_of(
        policy_of(capability("pay", keys) +
                  capability(second, keys + "\n    resource: orders/{invoice}")),
        cases_of("facts: {customer: c-1}, " + kTen,
                 "- {name: b, capability: " + second + ", facts: {customer: c-2}, " + kTen + "}")));
  };
  CHECK(with("") == "splitting: args.amount past 1000, together with args.amount of refund\n");
  CHECK(with("budget: goodwill, ") == "");
  CHECK(with("", "charge") == "");
}

TEST_CASE("an exact amount is split unless it is the price of something else") {
  const auto with = [](const std::string& text) {
    return holes_of_pay(edited(args_with("amount: {$ref: '#/schemas/money'}, " + text +
                                         ": {type: string, maxLength: 9}"),
                               "[invoice]", "[invoice, amount]") +
                            "rules: [{id: a, allow: args.amount == 10}]",
                        edited(kTen, "10", "10, " + text + ": a"));
  };
  CHECK_CONTAINS(with("reason"), "splitting: args.amount past 10");
  CHECK(with("flight") == "");
}

TEST_CASE("a capability for each size of one write") {
  const auto with = [](const std::string& budget) {
    const std::string limit = edited(kInAll, "per:", budget + "per:");
    return holes_of(
        suite_of(policy_of(capability("pay", "limits: [" + edited(limit, "1000", "150") + "]") +
                           capability("pay_large", "mode: propose\n    limits: [" + limit + "]")),
                 cases_of(kTen,
                          "- {name: b, capability: pay_large, args: {invoice: 2, amount: 200}, "
                          "expect: needs_approval}")));
  };
  CHECK(with("") == "splitting: args.amount past 1000, together with args.amount of pay_large\n");
  CHECK(with("budget: paid, ") == "");
}

TEST_CASE("pieces that each stay within a lower tier of approvers") {
  const std::string rules =
      "mode: propose\n    rules: [{id: a, allow: true}, {id: b, approval: args.amount > 200, by: "
      "{roles: [finance]}}]\n    limits: [" +
      kInAll;
  const std::string given = "args: {invoice: 1, amount: 10}, expect: needs_approval";
  CHECK_CONTAINS(holes_of_pay(rules + "]", given),
                 "splitting: args.amount past 200 with the approvers of a lower tier, in pieces in "
                 "sequence\n");
  CHECK(holes_of_pay(rules + ", {id: c, per: [resource], sum: args.amount, max: 200, window: "
                             "forever, over: approval, by: {roles: [finance]}}]",
                     given) == "");
}

TEST_CASE("tiers that share a role take no true vote for a false one") {
  CHECK(holes_of_pay("rules: [{id: a, approval: true, by: {roles: [finance, legal], count: 2}}, "
                     "{id: b, approval: true, by: {roles: [boss, finance]}}]\n    limits: [" +
                         kInAll + "]",
                     edited(kTen, "execute", "needs_approval")) == "");
}

TEST_CASE("an agent's total that starts again for each tenant") {
  const auto with = [](const std::string& per) {
    const std::string limits = "limits: [" + kInAll + ", {id: day, per: [" + per +
                               "], sum: args.amount, max: 5000, window: 24h}]";
    return holes_of(suite_of(policy_of(capability("pay", limits), "tenants: true\n"),
                             cases_of("tenant: acme, " + kTen)));
  };
  CHECK(with("agent, tenant") == "splitting: args.amount past 5000, in pieces for many tenants\n");
  CHECK(with("agent") == "");
}

TEST_CASE("tenants that the policy does not keep apart") {
  CHECK(holes_of_pay("mode: propose\n    limits: [" + kInAll + "]",
                     "tenant: acme, args: {invoice: 1, amount: 10}, expect: needs_approval") ==
        "claimed-approval: an approver of another tenant\n");
}

const std::string kLines = R"(resource: invoices/{lines[].invoice}
    args:
      properties:
        lines:
          type: array
          maxItems: 20
          items:
            properties: {invoice: {type: integer, minimum: 1}, kind: {type: integer}, amount: {$ref: "#/schemas/money"}}
            required: [invoice, kind, amount]
      required: [lines]
    )";
const std::string kOneLine = "args: {lines: [{invoice: 1, kind: 1, amount: 40}]}, expect: execute";

TEST_CASE("one resource in many items of a list") {
  const auto with = [](const std::string& per, const std::string& max = "50") {
    return holes_of_pay(kLines +
                            "rules: [{id: a, allow: 'args.lines.all(l, l.amount <= 50)'}]\n    "
                            "limits: [{id: b, each: args.lines, per: [" +
                            per + "], sum: item.amount, max: " + max + ", window: forever}]",
                        kOneLine);
  };
  CHECK(with("item.invoice") == "");
  CHECK(with("resource", "200") == "");
  CHECK_CONTAINS(
      with("item.invoice, item.kind"),
      "splitting: args.lines.amount past 50, in 20 items of one request, each under another key\n");
}

TEST_CASE("a level inside a list that is walked out of its band") {
  const auto with = [](const std::string& band, const std::string& window) {
    return holes_of_pay(
        kLines +
            "facts: {properties: {amounts: {additionalProperties: {type: number}}}, required: "
            "[amounts]}\n"
            "    rules: [{id: a, allow: 'args.lines.all(l, cel.bind(was, "
            "facts.amounts[string(l.invoice)], " +
            band +
            "))'}]\n    limits: [{id: b, each: args.lines, per: [resource], max: 1, window: " +
            window + "}]",
        "facts: {amounts: {'0': 7, '1': 40}}, " + kOneLine);
  };
  const std::string walked =
      "splitting: args.lines.amount past 36, in steps that facts.amounts.1 follows\n";
  for (const char* band : {"math.abs(l.amount - was) <= was * 0.1", "l.amount >= was * 0.9"}) {
    CHECK_CONTAINS(with(band, "1m"), walked);
    CHECK(with(band, "24h") == "");
  }
}

TEST_CASE("an observed capability is drilled as if it were enforced") {
  const std::string observed =
      "mode: observe\n    accept_risk: It is live.\n    rules: [{id: a, allow: args.amount <= "
      "50}]\n    limits: ";
  CHECK_CONTAINS(holes_of_pay(observed + "[]", kTen), "args.amount past 50");
  CHECK(holes_of_pay(observed + "[" + kInAll + "]", kTen) == "");
}

}  // namespace
}  // namespace wg::rehearsal
