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
  std::optional<Requirement> by;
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
  const schema::Format* format = nullptr;  // if it gives one value several spellings
};

// How a request is measured against a limit.
struct Meter {
  std::vector<ScopePart> per;  // sorted by their normalized text, or as written for a budget
  Quantity sum;
  Quantity max;
  Reason reason;
  std::optional<Requirement> by;
  std::optional<cel::Program> each;
  cel::Path each_field;        // if `each` is just a field of the arguments or the facts
  bool each_resource = false;  // `each` is the list that names the resources
  bool per_resource = false;   // `per` has `resource`
  bool per_tenant = false;     // its scope starts with the tenant
  bool in_budget = false;
  std::string recipe;  // of what it counts: see Counter::recipe
  // The counters that it adds to. None if an earlier meter counts the same.
  std::vector<std::string_view> adds_to;
  // While each limit so far makes one demand: its own place among them, and those of earlier ones
  // with its `sum` and its `per`, which need not be worked out again.
  std::optional<std::size_t> place;
  std::optional<std::size_t> same_sum;
  std::optional<std::size_t> same_scope;
  std::size_t offset = 0;  // in the file

  [[nodiscard]] bool is_per(ScopePart::Of of) const { return per.size() == 1 && per[0].of == of; }
  // A path that starts with `item` as one that goes through `each_field`, if there is one.
  [[nodiscard]] cel::Path traced(cel::Path path) const {
    if (path.front() != "item" || each_field.empty()) return path;
    path.erase(path.begin());
    path.insert(path.begin(), each_field.begin(), each_field.end());
    return path;
  }
};

// What two requests must share to be in each other's history.
struct Same {
  bool agent = false;
  bool user = false;
  bool resource = false;
  bool writ = false;
};

// One entry of a capability's `history`.
struct History {
  std::string name;
  std::vector<std::string> of;  // sorted
  Same same;
  Window window;
  std::string counter;       // of those that have run or may have: as for a limit
  std::string done_counter;  // of those that are known to have; empty if `of` has only reads
};

// A history that a capability's requests count in.
struct Tally {
  std::string_view counter;
  Same same;
};

// The inputs of every expression, in this order. Those that only some have come after them.
enum Slot {
  kArgsSlot,
  kFactsSlot,
  kAgentSlot,
  kResourceSlot,
  kNowSlot,
  kUserSlot,
  kSpareSlot = 10,
  kSlotCount
};

struct OptionalSlots {
  std::size_t user = kSpareSlot;
  std::size_t tenant = kSpareSlot;
  std::size_t writ = kSpareSlot;
  std::size_t history = kSpareSlot;
  std::size_t item = kSpareSlot;
};

// How much of an evaluator's complaint a `rule_error` repeats.
inline constexpr std::size_t kMaxErrorBytes = 120;

// What is made of a capability's "rules", "limits", "history" and "subject".
struct Conditions {
  std::vector<Rule> rules;
  std::vector<Meter> meters;  // one for each of the capability's limits
  std::vector<History> histories;
  std::optional<cel::Program> subject;
  OptionalSlots slots;
  bool reads_user = false;  // if not, the user need not be made into JSON
  bool tenants = false;
};

struct CardLayout;  // see card.hpp

struct Program : Conditions {
  schema::Schema args;
  schema::Schema facts;
  ResourceTemplate resource;
  std::vector<cel::Path> volatile_facts;  // in which a list stands for its items
  std::shared_ptr<const CardLayout> card;
  std::vector<Tally> tallies;
  bool adds_up = false;  // two of its meters can add to one counter under one key
};

}  // namespace wg::policy
