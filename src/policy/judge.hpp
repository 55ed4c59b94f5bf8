#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "policy/policy.hpp"

// Pure decisions: `assess` runs the rules and names the counters, the gate reads their totals, and
// `judge` gives the verdict.
namespace wg::policy {

struct Reason {
  std::string code;
  std::string rule;     // a rule's or limit's id, or empty
  std::string message;  // for the model: says what to correct, and quotes no facts
  bool operator==(const Reason&) const = default;
};

struct User {
  std::string id;
  std::vector<std::string> roles;
  bool operator==(const User&) const = default;
};

// Step 5: unknown_capability, agent_not_allowed or role_not_allowed.
std::optional<Reason> admit(const Policy& policy, std::string_view capability,
                            std::string_view agent, const std::optional<User>& user);

// Step 7: invalid_args or resource_mismatch. Empty when all is well.
std::vector<Reason> check_args(const Capability& capability, const json::Value& args,
                               std::string_view resource);

// `facts` without their undeclared members. Throws Fault::invalid if they break their schema.
json::Value conform_facts(const Capability& capability, json::Value facts);

// All that a condition can see. The arguments and facts have passed their schemas.
struct Inputs {
  const json::Value& args;
  const json::Value& facts;
  const std::optional<User>& user;
  std::string_view agent;
  std::string_view resource;
  Time now;
};

struct Rule;

// What one request asks of one limit.
struct Demand {
  const Limit* limit = nullptr;
  // The canonical JSON array of the `per` values, such as ["orders/ord_1"].
  std::string scope;
  Decimal amount;  // never negative; 1 for a limit that counts
  Decimal max;
};

// It borrows from the capability.
struct Assessment {
  std::vector<const Rule*> matches;  // in the policy's order
  std::vector<Reason> errors;        // in a rule or limit, each of which denies
  std::vector<Demand> demands;       // in the policy's order, for each limit that had no error
  std::optional<std::string> subject;
};

Assessment assess(const Capability& capability, const Inputs& inputs);

enum class Answer { allow, approval, deny };

struct Verdict {
  Answer answer = Answer::deny;
  std::vector<Reason> reasons;  // every rule and limit that decided, in a fixed order
  // A denial that only sliding limits caused, each of which will clear as its window moves.
  bool will_clear = false;
};

// Step 10. `totals[i]` is what demand i's counter already holds in its window.
Verdict judge(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals);

}  // namespace wg::policy
