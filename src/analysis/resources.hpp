#pragma once

#include "analysis/finding.hpp"

namespace wg::analysis {

// What a write's new template does to the writes that it excludes: its own, and those of other
// capabilities. Nothing if its resources only have other names.
std::optional<Finding> compare_resources(Version before, Version after);

}  // namespace wg::analysis
