#pragma once

#include "analysis/coverage.hpp"

// A request that a new policy treats more leniently, as the real evaluator sees it.
namespace wg::analysis {

inline constexpr std::string_view kStartOfCases = "2027-01-04T12:00:00Z";

// What a version's limits and histories hold, in the order of the policy.
struct Counts {
  std::vector<Decimal> limits;
  std::vector<Decimal> histories;
};

struct Example {
  std::string agent;
  json::Value user;  // {"id", "roles"}, or null
  std::string tenant;
  json::Value args;
  json::Value facts;
  Time now;
  // What came first: so many of the same request, `spacing` apart, or else requests that left the
  // counts `before` and `after`.
  std::optional<std::int64_t> repeats;
  Duration spacing{};
  Counts before;
  Counts after;
};

struct Judgement {
  policy::Answer answer = policy::Answer::deny;
  bool refuses_facts = false;
  std::vector<policy::Reason> reasons;
  std::vector<policy::Requirement> requirements;  // for an approval
};

struct Confirmed {
  Example example;
  Judgement before;
  Judgement after;
};

// Whether all who meet `strict` meet `lax`.
bool meets(const policy::Requirement& strict, const policy::Requirement& lax);

// Empty unless `after` does treat it more leniently. The result has nothing that it can do without.
std::optional<Confirmed> confirm(Version before, Version after, const Example& example);

}  // namespace wg::analysis
