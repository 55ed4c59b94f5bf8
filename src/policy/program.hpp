#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cel/program.hpp"
#include "policy/judge.hpp"
#include "policy/resource.hpp"
#include "schema/schema.hpp"

namespace wg::policy {

struct Rule {
  Answer answer;
  cel::Program condition;
  Reason reason;
};

// A limit's `sum` or `max`.
struct Quantity {
  Decimal fixed;
  std::optional<cel::Program> expression;  // empty when it is the same for every request
};

// One item of a limit's `per`.
struct ScopePart {
  enum class Of { agent, user, resource, expression };
  Of of;
  cel::Program expression;
};

// How a request is measured against a limit.
struct Meter {
  std::vector<ScopePart> per;  // sorted by their normalized text
  Quantity sum;
  Quantity max;
  Reason reason;

  [[nodiscard]] bool is_per(ScopePart::Of of) const { return per.size() == 1 && per[0].of == of; }
};

// The inputs of every expression, in this order.
enum Slot { kArgsSlot, kFactsSlot, kAgentSlot, kResourceSlot, kNowSlot, kUserSlot, kSlotCount };

// How much of an evaluator's complaint a `rule_error` repeats.
inline constexpr std::size_t kMaxErrorBytes = 120;

struct Program {
  schema::Schema args;
  schema::Schema facts;
  ResourceTemplate resource;
  std::vector<Rule> rules;
  std::vector<Meter> meters;  // one for each of the capability's limits
  std::optional<cel::Program> subject;
  bool reads_user = false;  // if not, the user need not be made into JSON
};

}  // namespace wg::policy
