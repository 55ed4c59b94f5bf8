#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/judge.hpp"
#include "support/testing.hpp"

namespace wg::policy {

inline const std::vector<std::string> kExamples{
    "examples/refund/policy", "examples/policies/pricing", "examples/policies/users",
    "examples/policies/configuration", "examples/policies/billing"};

inline std::string billing_text() {
  return testing::project_file("examples/policies/billing.yaml");
}

inline std::string refund_text() { return testing::project_file("examples/refund/policy.yaml"); }

// `text` with the first `from`, which must be there, changed to `to`.
inline std::string edited(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  REQUIRE_MESSAGE(at != std::string::npos, from);
  return text.replace(at, from.size(), to);
}

// A policy whose one capability is called pay.
inline std::string pay_text() {
  return R"(policy: bank
version: 1
capabilities:
  pay:
    mode: auto
    reversible: true
    agents: [bot]
    roles: [clerk]
    resource: accounts/{account}
    args:
      properties:
        account: {type: integer, minimum: 1}
        amount: {type: number}
        region: {type: string}
      required: [account, amount]
    rules:
      - {id: small, allow: args.amount < 50}
    limits:
      - {id: day, per: [agent], sum: args.amount, max: 100, window: 24h}
)";
}
inline std::string pay_with(std::string_view from, std::string_view to) {
  return edited(pay_text(), from, to);
}
inline std::string pay_with_rule(const std::string& rule) {
  return pay_with("    rules:\n", "    rules:\n      - " + rule + "\n");
}

inline std::string load_error(const std::string& text) {
  return testing::error_of([&] { load(text, "p.yaml"); });
}

}  // namespace wg::policy
