#pragma once

#include <memory>
#include <string>

#include "rehearsal/cases.hpp"

namespace wg::rehearsal {

// A policy and its test cases.
struct Suite {
  std::shared_ptr<const policy::Policy> policy;
  std::string cases_path;
  policy::Source source;  // of the cases
  Cases cases;
};

// `path` is a policy or a file of cases, and the other is found beside it: NAME.yaml goes with
// NAME.test.yaml. When `cases_path` is not empty, `path` is the policy and nothing is looked for.
// Throws Fault::policy for a policy that does not load, and Fault::invalid for the cases.
Suite open_suite(const std::string& path, const std::string& cases_path = "");

}  // namespace wg::rehearsal
