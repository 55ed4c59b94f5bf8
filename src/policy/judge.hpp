#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sum.hpp"
#include "json/lenient.hpp"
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
  std::string tenant;  // empty for none
  bool operator==(const User&) const = default;
};

// Step 5: unknown_capability, agent_not_allowed or role_not_allowed.
std::optional<Reason> admit(const Policy& policy, std::string_view capability,
                            std::string_view agent, const std::optional<User>& user);

// Step 7: invalid_args. Empty when all is well.
std::vector<Reason> check_args(const Capability& capability, const json::Value& args);
// `args`, which have passed, with their schema's defaults. These are judged, and these are run.
// Empty when there is nothing to fill in.
std::optional<json::Value> with_defaults(const Capability& capability, const json::Value& args);

// What a request acts on.
struct Target {
  std::string claim;                   // as the envelope names it, with * for a list's items
  std::vector<std::string> resources;  // sorted and distinct; just `claim` unless there is a list
  std::string sameness;  // equal for two writes on one claim that are the same write; "" for a read
  // Names have one spelling for one value, such as a UUID in lower case. This is the claim as the
  // arguments spell it, if that is another. An envelope may give either.
  std::string written;
};

// `args` have their defaults, and need not pass the schema: they may be those of a write under an
// earlier policy. Empty if they cannot fill the template.
std::optional<Target> target_of(const Capability& capability, const json::Value& args,
                                const std::optional<User>& user);
// Step 7: invalid_args if there is no target, or resource_mismatch if `claim` is given and another.
std::optional<Reason> check_target(const Capability& capability,
                                   const std::optional<Target>& target,
                                   std::optional<std::string_view> claim);

// `facts` without their undeclared members. Throws Fault::invalid if they break their schema. Facts
// from the log have been through this, perhaps under an earlier evaluator, and are `stored`.
json::Value conform_facts(const Capability& capability, json::Value facts,
                          Origin origin = Origin::fresh,
                          const std::vector<json::Repair>& repairs = {});

// What conditions see of a request's writ. Both are empty if it has none.
struct Task {
  std::string_view id;  // of the writ's first link
  std::string_view words;
  bool operator==(const Task&) const = default;
};

// All that a condition can see. The arguments and facts have passed their schemas.
struct Inputs {
  const json::Value& args;
  const json::Value& facts;
  const std::optional<User>& user;
  std::string_view agent;
  std::string_view resource;  // the target's claim
  Time now;
  std::string_view tenant;               // empty unless the policy has tenants
  const json::Value* history = nullptr;  // an object with the count of each of `history_of`
  Task task;
};

// An amount on one counter, under one key. It borrows from the policy.
struct Count {
  Count() = default;
  Count(std::string_view on, std::string key, const Decimal& added)
      : counter(on), scope(std::move(key)), amount(added) {}

  std::string_view counter;  // a key of Policy::counters
  std::string scope;  // the canonical JSON array of the `per` values, such as ["orders/ord_1"]
  Decimal amount;     // never negative
};

// A count that the rules read as `history.NAME`.
struct Lookup {
  // Its member of Inputs::history: NAME or, for each resource of a list, such as "NAME[3]".
  std::string name;
  std::string_view counter;
  std::string scope;
  Window window;
};
std::vector<Lookup> history_of(const Capability& capability, const Inputs& inputs);

struct Rule;

// What one request asks of one limit. A limit with `each` has one for each distinct key.
struct Demand {
  Demand() = default;
  Demand(const Limit* of, std::string_view called, std::string key, const Decimal& added,
         const Decimal& most)
      : limit(of), name(called), scope(std::move(key)), amount(added), max(most) {}

  const Limit* limit = nullptr;
  std::string name;  // unique in its assessment: the limit's id, and with `each` then its scope
  std::string scope;
  Decimal amount;  // never negative; 1 for a limit that counts
  Decimal max;
};

// It borrows from the capability.
struct Assessment {
  std::vector<const Rule*> matches;  // in the policy's order
  std::vector<Reason> errors;        // in a rule or limit, each of which denies
  std::vector<Demand> demands;       // in the policy's order, for each limit that had no error
  // All that the request adds if it runs, to limits and histories: each counter and scope once.
  std::vector<Count> counts;
  std::optional<std::string> subject;
};

Assessment assess(const Capability& capability, const Inputs& inputs);

enum class Answer { allow, approval, deny };

struct Verdict {
  Answer answer = Answer::deny;
  std::vector<Reason> reasons;  // every rule and limit that decided, in a fixed order
  // A denial that only limits with a window caused, each of which will clear as its window moves.
  bool will_clear = false;
  // In the modes read_only and observe: what the rules and limits alone would have answered.
  std::optional<Answer> otherwise;
};

// Whether the demand passes its limit, on top of `total`.
[[nodiscard]] inline bool is_over(const Demand& demand, const Decimal& total) {
  return Sum(total) + demand.amount > demand.max;
}

// Step 10. `totals[i]` is what demand i's counter already holds in its window. The verdict depends
// on a total only through `is_over`.
Verdict judge(const Capability& capability, const Assessment& assessment,
              const std::vector<Decimal>& totals);

// Who must approve a request that waits for these reasons, each requirement once. The reasons may
// be an earlier policy's: one that the capability no longer has asks for its `approval`. Empty if
// the capability names nobody.
std::vector<Requirement> requirements_of(const Capability& capability,
                                         const std::vector<Reason>& reasons);
// Everyone who may be asked to approve some request of the capability.
std::vector<Requirement> all_requirements(const Capability& capability);

}  // namespace wg::policy
