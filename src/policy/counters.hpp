#pragma once

#include <map>

#include "policy/program.hpp"
#include "policy/yaml.hpp"

// What is counted across capabilities: budgets and histories.
namespace wg::policy {

// A capability while its policy loads.
struct Draft {
  const Capability* capability = nullptr;
  Program* program = nullptr;  // null if a schema did not load
  const Node* written = nullptr;
};
using Drafts = std::map<std::string_view, Draft>;

// The name of a counter that several capabilities add to, as one in `mode` reads it. A trial in
// read_only has one of its own, which also counts what only would have run.
std::string shared_counter(json::Array name, Mode mode);

History read_history(Source& source, const Entry& entry, const Capability& capability);

// Fills in the policy's `counters`, and what each program adds to them.
void link_counters(Source& source, const Drafts& drafts, Policy& policy);

}  // namespace wg::policy
