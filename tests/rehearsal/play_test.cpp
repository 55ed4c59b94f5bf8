#include "rehearsal/play.hpp"

#include "rehearsal/suites.hpp"

namespace wg::rehearsal {
namespace {

std::string cases_error(const std::string& cases) {
  return testing::error_of([&] { suite_of(pay_text(), pay_cases(cases)); });
}

TEST_CASE("each example passes its cases") {
  for (const std::string& example : policy::kExamples) {
    const json::Value report = play(example_suite(example)).report;
    CHECK_MESSAGE(report.at("failed") == 0, report);
    for (const json::Value& missed : report.at("coverage").at("untriggered").array()) {
      // These take hundreds or thousands of requests.
      CHECK_MESSAGE(missed.at("id").string().starts_with("agent-"), missed);
    }
  }
}

TEST_CASE("a wrong expectation fails, with its place and what happened") {
  CHECK(failure_of("- {name: a, expect: execute, reasons: [small]}").empty());
  CHECK_CONTAINS(failure_of("- {name: a, expect: denied}"),
                 "p.test.yaml:7:3: expected denied, got execute\nsmall: Allowed.");
  CHECK_CONTAINS(failure_of("- {name: a, args: {amount: 60}, expect: denied, reasons: [day]}"),
                 "expected denied (day), got denied\nno_rule: ");
  CHECK_CONTAINS(failure_of("- {name: a, args: {amount: -1}, expect: denied, reasons: [day]}"),
                 "rule_error in day");
  CHECK_CONTAINS(failure_of("- {name: a, times: 3, every: 1h, expect: execute}"), "at n = 3: ");
}

TEST_CASE("a slip in a case does not pass for the denial that it expects") {
  CHECK_CONTAINS(failure_of("- {name: a, args: {amont: 60}, expect: denied}"), "invalid_args");
  CHECK(failure_of("- {name: a, args: {amount: 60}, expect: denied}").empty());
}

TEST_CASE("the clock moves limits, repeats and leases") {
  CHECK(failure_of(R"(
- name: a window slides
  steps:
    - {times: 2, every: 12h, expect: execute}
    - {after: 11h59m, expect: denied, reasons: [day]}
    - {after: 2m, retry: true, expect: execute}
- name: a write that never ends
  steps:
    - {finish: never, expect: execute}
    - {retry: true, expect: busy}
    - {at: 2027-01-04 13:06:00+01:00, retry: true, expect: in_doubt}
- name: a failed write frees its share
  steps:
    - {times: 5, finish: failed, expect: execute}
    - {retry: true, args: {amount: 41}, expect: rejected, reasons: [id_reused]}
- {name: numbered, times: 2, from: 8, args: {account: "{n}"}, expect: execute}
- {name: an argument removed, args: {amount: null}, expect: denied, reasons: [invalid_args]}
- {name: no user, user: null, expect: rejected}
- {name: another resource, resource: accounts/8, expect: denied, reasons: [resource_mismatch]}
- {name: unknown, capability: x, expect: denied, reasons: [unknown_capability]}
)") == "");
  CHECK_CONTAINS(failure_of("- name: a\n  steps:\n  - {after: 1h, expect: execute}\n"
                            "  - {at: 2027-01-04T12:30:00Z, expect: execute}"),
                 "the clock cannot go back");
}

TEST_CASE("a write that has not ended counts in a history only where that is stricter") {
  // A user's first payment is 1. The rule and the limit each let more follow it.
  const std::string history =
      "    history: {paid: {of: [pay], same: [user], within: 1h}}\n    rules:\n";
  const std::string by_rule =
      pay_with("    rules:\n",
               history + "      - {id: first, deny: history.paid == 0 && args.amount > 1}\n");
  const std::string by_limit =
      edited(pay_with("    rules:\n", history), "max: 100,", "max: 2 + 50 * history.paid,");
  for (const std::string& policy : {by_rule, by_limit}) {
    CHECK(failure_of(R"(
- name: done
  steps:
    - {args: {account: 1, amount: 1}, expect: execute}
    - {expect: execute}
    - {after: 61m, args: {amount: 5}, expect: denied}
- name: running, and then in doubt
  steps:
    - {args: {account: 1, amount: 1}, finish: never, expect: execute}
    - {expect: denied}
    - {after: 10m, expect: denied}
- name: failed
  steps:
    - {args: {account: 1, amount: 1}, finish: failed, expect: execute}
    - {expect: denied}
)",
                     policy) == "");
  }
  CHECK(failure_of(R"(
- name: it may have run
  steps:
    - {args: {account: 1}, finish: failed, expect: execute}
    - {args: {account: 2}, finish: never, expect: execute}
    - {expect: denied, reasons: [once]}
)",
                   pay_with("    rules:\n",
                            history + "      - {id: once, deny: history.paid > 0}\n")) == "");
}

TEST_CASE("a rule reads an argument that has a default with no has()") {
  const std::string policy = edited(pay_with("{type: string}", "{type: string, default: eu}"),
                                    "args.amount < 50", "args.region == 'eu'");
  CHECK(failure_of("- {name: a, expect: execute}\n"
                   "- {name: b, args: {region: us}, expect: denied, reasons: [no_rule]}",
                   policy) == "");
}

TEST_CASE("a dedicated executor takes up its queue") {
  CHECK(failure_of("- name: a\n  steps: [{expect: execute}, {retry: true, expect: replayed}]",
                   pay_with("    rules:", "    executor: payer\n    rules:")) == "");
  const std::string queued = "- {name: a, expect: queued}";
  CHECK(failure_of(queued, pay_with("    rules:", "    executor: payer\n    rules:")).empty());
  CHECK_CONTAINS(failure_of(queued), "expected queued, got execute");
}

TEST_CASE("a step can say what the rules of an observed capability would have done") {
  for (const auto& [mode, outcome] :
       {std::pair("observe", "execute"), std::pair("read_only", "denied")}) {
    const std::string policy =
        pay_with("auto", fmt::format("{}\n    accept_risk: It is live.", mode));
    const std::string steps = fmt::format(
        "- name: a\n  steps:\n"
        "  - {{times: 2, every: 1h, expect: {0}, otherwise: execute}}\n"
        "  - {{after: 1h, expect: {0}, otherwise: denied, reasons: [day]}}",
        outcome);
    CHECK(failure_of(steps, policy) == "");
    CHECK_CONTAINS(failure_of(edited(steps, "otherwise: denied", "otherwise: execute"), policy),
                   "where the rules alone say allow");
  }
  CHECK_CONTAINS(failure_of("- {name: a, expect: execute, otherwise: execute}"), "got execute");
}

TEST_CASE("a step can cancel, and name what ended an approval") {
  const std::string policy = pay_with(
      "mode: auto", "approval: {roles: [boss]}\n    facts: {properties: {a: {type: number}}}");
  const auto then = [&](const std::string& steps) {
    return failure_of(
        "- name: a\n  facts: {a: 1}\n  steps: [{expect: needs_approval}, " + steps + "]", policy);
  };
  CHECK(then("{cancel: operator, expect: denied, reasons: [cancelled]}") == "");
  CHECK(then("{approve: sam, expect: execute}, {cancel: agent, expect: refused}") == "");
  CHECK(then("{confirm: true, expect: refused}") == "");
  CHECK(then("{approve: sam, facts: {a: 2}, expect: needs_approval, changed: [facts.a]}") == "");
  CHECK_CONTAINS(then("{retry: true, expect: needs_approval, changed: [facts.a]}"),
                 "for a change of facts.a, got needs_approval");
}

TEST_CASE("a tenant is given beside the user or in it, and also with no user") {
  const std::string policy = "tenants: true\n" + pay_text();
  const std::string steps =
      "- name: a\n  steps:\n  - {tenant: x, expect: execute}\n  - {user: {tenant: x}, expect: "
      "denied, reasons: [duplicate]}\n"
      "  - {tenant: y, expect: execute}\n  - {expect: error}\n  - {tenant: '*', expect: error}";
  CHECK(failure_of(steps, policy) == "");
  CHECK(failure_of("- {name: a, user: null, tenant: x, expect: execute}",
                   edited(policy, "roles: [clerk]", "unattended: true")) == "");
  CHECK_CONTAINS(cases_error("- {name: a, tenant: x, user: {tenant: y}, expect: denied}"),
                 "names a tenant already");
}

TEST_CASE("facts that break their schema are an error, never an allow") {
  const std::string policy = pay_with(
      "    rules:", "    facts: {properties: {a: {type: number}}, required: [a]}\n    rules:");
  CHECK(failure_of("- {name: a, expect: error}", policy).empty());
  CHECK_CONTAINS(failure_of("- {name: a, facts: {a: x}, expect: execute}", policy), "facts.a");
}

TEST_CASE("the total decides, in any order") {
  const std::string refunds = R"(defaults:
  agent: support-agent
  user: {id: u-1, roles: [support]}
  capability: propose_refund
  args: {order_id: ord_1, amount: 20, currency: EUR, reason: late}
  facts: {order: {customer: c, status: paid, country: FR, currency: EUR, paid: 149, refunded: 0}}
cases:
- name: eight refunds of 20 on an order of 149
  steps:
  - {times: 2, every: 11m, expect: execute}
)";
  std::string steps;
  for (int i = 0; i < 5; ++i) {
    steps += "  - {after: 11m, expect: needs_approval}\n  - {approve: sam, expect: execute}\n";
  }
  steps += "  - {after: 11m, expect: denied, reasons: [order-paid]}\n";
  const json::Value report = play(suite_of(policy::refund_text(), refunds + steps)).report;
  CHECK_MESSAGE(report.at("passed") == 1, report);
}

TEST_CASE("rules and limits that no case triggers are reported") {
  const json::Value report =
      play(suite_of(pay_text(), pay_cases("- {name: a, expect: execute}"))).report;
  CHECK(report.at("coverage") == testing::J(R"({"triggered": 1, "total": 2,
      "untriggered": [{"capability": "pay", "kind": "limit", "id": "day"}]})"));
}

TEST_CASE("a mistake in the cases is named before any runs") {
  CHECK_CONTAINS(cases_error("- {name: a, expect: deny}"), "7:21: error: \"expect\" cannot be");
  CHECK_CONTAINS(cases_error("- {name: a, expct: denied}"), "did you mean \"expect\"?");
  CHECK_CONTAINS(cases_error("- {name: a}"), "needs \"expect\"");
  CHECK_CONTAINS(cases_error("- {name: a, capability: pya, expect: denied}"),
                 "did you mean \"pay\"?");
  CHECK_CONTAINS(cases_error("- {name: a, retry: true, expect: denied}"), "no earlier step");
  CHECK_CONTAINS(cases_error("- {name: a, at: 2027-01-04, expect: denied}"), "with its offset");
  CHECK_CONTAINS(cases_error("- {name: a, steps: []}"), "cannot be empty");
  CHECK_CONTAINS(cases_error("  []"), "cannot be empty");
  const std::string one = "- {name: a, expect: execute}\n";
  CHECK_CONTAINS(cases_error(one + "drill: {pay: {accept: {spliting: x}}}"), "\"splitting\"?");
  CHECK_CONTAINS(cases_error(one + "drill: {pay: {levels: {args.region: }}}"),
                 "must name a number");
}

TEST_CASE("a policy and its cases find each other") {
  const TemporaryFolder folder;
  const std::string cases = pay_cases("- {name: a, expect: execute}");
  create_file(folder / "bank.yml", pay_text());
  CHECK_CONTAINS(testing::error_of([&] { open_suite(folder / "bank.yml"); }), "bank.test.yml");
  create_file(folder / "bank.test.yaml", cases);
  create_file(folder / "more.yaml", "policy: bank.yml\n" + cases);
  for (const char* name : {"bank.yml", "bank.test.yaml", "more.yaml"}) {
    CHECK(open_suite(folder / name).policy->name == "bank");
  }
  CHECK(open_suite(folder / "bank.yml", folder / "more.yaml").cases_path == folder / "more.yaml");
}

}  // namespace
}  // namespace wg::rehearsal
