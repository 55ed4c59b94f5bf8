#pragma once

namespace wg {

// Where a policy, or a schema or expression of one, comes from. A policy that a gate has stored
// must always load again, so a check that is newer than the policy applies only to a fresh one.
enum class Origin { fresh, stored };

}  // namespace wg
