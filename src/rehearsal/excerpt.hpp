#pragma once

#include <memory>
#include <set>

#include "policy/policy.hpp"

namespace wg::rehearsal {

// The content of `whole` with only the named capabilities, and those that they share a count with.
// Every scratch gate loads its policy anew, and a large one must not slow each case down.
json::Value excerpt(const policy::Policy& whole, std::set<std::string> names);

std::shared_ptr<const policy::Policy> load_excerpt(const json::Value& content);

// An excerpt for the drill. A capability that executes nothing would pass it, and one that enforces
// nothing would fail it, so read_only becomes propose, and observe becomes auto.
std::shared_ptr<const policy::Policy> rolled_out(const policy::Policy& whole,
                                                 std::set<std::string> names);

}  // namespace wg::rehearsal
