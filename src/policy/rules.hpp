#pragma once

#include "policy/definitions.hpp"
#include "policy/program.hpp"

namespace wg::policy {

// What is made of a capability's "rules", "limits" and "subject".
struct Conditions {
  std::vector<Rule> rules;
  std::vector<Limit> limits;
  std::vector<Meter> meters;
  std::optional<cel::Program> subject;
  bool reads_user = false;
  bool asks_approval = false;  // a rule or a limit does, whether or not it loaded
};

Conditions read_conditions(Definitions& definitions, const Mapping& fields,
                           const Capability& capability, const cel::Type& args,
                           const cel::Type& facts);

}  // namespace wg::policy
