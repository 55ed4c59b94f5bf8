#pragma once

#include <memory>

#include "policy/policy.hpp"

namespace wg::rehearsal {

// `whole` with only these capabilities, each given as in its file. Every scratch gate loads its
// policy anew, and a large one must not slow each case down.
std::shared_ptr<const policy::Policy> excerpt(const policy::Policy& whole,
                                              json::Object capabilities);

}  // namespace wg::rehearsal
