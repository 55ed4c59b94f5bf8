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

// So many earlier requests, each of which ran.
struct Series {
  std::int64_t repeats = 0;
  Duration spacing{};
  // They are not all the same, but have their number, from 1, for each {n} as in a test case.
  bool numbered = false;
  KeyInputs kept;  // that stay the same even so

  // Whether all of its requests are likely to have one key on the limit.
  [[nodiscard]] bool shares_key(const policy::Program& program, const policy::Meter& meter) const;
};

struct Example {
  std::string agent;
  json::Value user;  // {"id", "roles"}, or null
  std::string tenant;
  json::Value args;
  json::Value facts;
  Time now;
  std::string words;  // of its writ
  // What came first: a series, or else requests that left the counts `before` and `after`.
  std::optional<Series> series;
  Counts before;
  Counts after;
};

struct Judgement {
  policy::Answer answer = policy::Answer::deny;
  bool refuses_facts = false;
  bool is_duplicate = false;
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
// The same, where `series` is to bring the counts to those of the example.
std::optional<Confirmed> confirm_series(Version before, Version after, const Example& example,
                                        const Series& series);

}  // namespace wg::analysis
