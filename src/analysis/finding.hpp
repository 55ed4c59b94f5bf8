#pragma once

#include <string>
#include <vector>

#include "analysis/example.hpp"
#include "analysis/solver.hpp"

namespace wg::analysis {

// Of several, the last in this order stands.
enum class Verdict : std::uint8_t { same, tighter, unknown, looser };

// One thing that was found of a capability, or of the whole policy.
struct Finding {
  Verdict verdict;
  std::string detail;                    // one sentence for a person
  std::vector<std::string> settings;     // that were changed, such as "lease: 5m becomes 1h"
  std::vector<std::string> expressions;  // that could not be settled
  std::optional<Confirmed> example;
};

// The settings that no rule or limit stands for: duplicates, writs, leases and the like.
std::vector<Finding> compare_settings(const policy::Capability& before,
                                      const policy::Capability& after);

// Agents, roles, schemas, rules, limits, histories, modes and approvers.
Finding compare_decisions(Version before, Version after, Deadline deadline);

// The members "example" and "case" of a finding in the report.
json::Object describe_example(Version before, Version after, const Confirmed& confirmed);

}  // namespace wg::analysis
