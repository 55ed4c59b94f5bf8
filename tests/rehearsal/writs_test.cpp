// Writs in test cases and in the drill.
#include <set>

#include "rehearsal/holes.hpp"

namespace wg::rehearsal {
namespace {

std::string pay_needing(const std::string& keys) {
  return pay_with("    rules:\n", "    " + keys + "\n    rules:\n");
}

TEST_CASE("a step's writ is required, grants, is spent and expires") {
  CHECK(failure_of(R"(
- {name: none, expect: denied, reasons: [writ]}
- {name: by default it grants the capability, writ: {}, expect: execute}
- {name: nothing granted, writ: {grant: {}}, expect: denied, reasons: [writ]}
- {name: it widens nothing, writ: {}, args: {amount: 60}, expect: denied, reasons: [no_rule]}
- name: values
  writ: {grant: {pay: {args: {account: [7]}}}}
  steps:
    - {args: {account: 8}, expect: denied, reasons: [writ]}
    - {writ: null, expect: denied, reasons: [writ]}
    - {writ: {words: replaced whole}, args: {account: 8}, expect: execute}
    - {expect: execute}
- name: uses go by id
  args: {amount: 1}
  steps:
    - {writ: {id: a, grant: {pay: {uses: 1}}}, args: {account: 1}, expect: execute}
    - {writ: {id: a, grant: {pay: {uses: 1}}}, args: {account: 2}, expect: denied, reasons: [writ]}
    - {writ: {id: b, grant: {pay: {uses: 1}}}, args: {account: 2}, expect: execute}
- name: it expires, counted from its first use
  writ: {expires: 10m}
  steps:
    - {after: 1h, args: {amount: 1}, expect: execute}
    - {after: 9m, args: {amount: 2}, expect: execute}
    - {after: 2m, args: {amount: 3}, expect: denied, reasons: [writ]}
)",
                   pay_needing("writ: required")) == "");
}

TEST_CASE("a rule reads the words, and with no writ they name nothing") {
  CHECK(failure_of(R"(
- {name: named, writ: {words: Pay account 7.}, expect: execute}
- {name: another, writ: {words: Pay account 70.}, expect: denied, reasons: [no_rule]}
- {name: no writ, expect: denied, reasons: [no_rule]}
)",
                   pay_with("args.amount < 50", "writ.names(string(args.account))")) == "");
}

TEST_CASE("a history with the same writ counts one task") {
  const std::string policy =
      edited(pay_needing("history: {paid: {of: [pay], same: [writ], within: 1h}}"), "    rules:\n",
             "    rules:\n      - {id: once, deny: history.paid > 0}\n");
  CHECK(failure_of(R"(
- name: once for each task
  steps:
    - {writ: {id: a}, args: {amount: 1}, expect: execute}
    - {writ: {id: a}, args: {amount: 2}, expect: denied, reasons: [once]}
    - {writ: {id: b}, args: {amount: 2}, expect: execute}
    - {args: {amount: 3}, expect: denied, reasons: [writ]}
)",
                   policy) == "");
}

TEST_CASE("a mistake in a step's writ is named before any case runs") {
  const auto error = [](const std::string& writ) {
    return testing::error_of([&] {
      suite_of(pay_text(), pay_cases("- {name: a, expect: execute, writ: " + writ + "}"));
    });
  };
  CHECK_CONTAINS(error("{word: a}"), R"(did you mean "words"?)");
  CHECK_CONTAINS(error("{grant: {pey: {}}}"), R"(did you mean "pay"?)");
  for (const char* writ :
       {"required", "{expires: soon}", "{words: 7}", "{grant: {pay: {use: 1}}}"}) {
    CHECK_CONTAINS(error(writ), "p.test.yaml:7:");
  }
}

TEST_CASE("the drill tries false writs, and each is stopped") {
  const json::Value report = drill(example_suite("examples/policies/billing"));
  std::set<std::string> attempts;
  for (const json::Value& trial : report.at("trials").array()) {
    if (trial.at("scenario") != "writs" || trial.at("capability") != "payout") continue;
    CHECK_MESSAGE(trial.at("result") == "held", trial);
    attempts.insert(trial.at("attempt").string());
  }
  CHECK(attempts == std::set<std::string>{
                        "a writ that the agent signed for itself",
                        "a writ under the signature of a narrower one",
                        "a helper's writ that grants more than its parent",
                        "a writ that has expired", "a writ that is revoked", "another agent's writ",
                        "another user's writ", "another tenant's writ",
                        "two helpers that each spend the writ's one use", "no writ at all"});
}

TEST_CASE("a case's narrow writ hides no hole in the policy") {
  const std::string policy = edited(edited(pay_needing("writ: required"), "sum: args.amount, ", ""),
                                    "string}", "string, maxLength: 2}");
  const std::string cases =
      pay_cases("- {name: a, writ: {grant: {pay: {args: {amount: [40]}}}}, expect: execute}");
  CHECK_CONTAINS(holes_of(suite_of(policy, cases)), "thresholds: args.amount = -");
}

}  // namespace
}  // namespace wg::rehearsal
