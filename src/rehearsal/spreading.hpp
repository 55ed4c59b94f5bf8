#pragma once

#include "rehearsal/trial.hpp"

// Splitting that goes beyond one capability, or one tenant.
namespace wg::rehearsal {

// Tries to pass a total of one agent's by acting for many tenants.
void spread_over_tenants(Target& target);

// If the two seem to draw on one total, tries to pass it by using both. Returns whether they do.
// `whole` is the policy that they are from.
bool spread_over_capabilities(const policy::Policy& whole, Target& first, const Target& second);

}  // namespace wg::rehearsal
