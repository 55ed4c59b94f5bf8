#pragma once

#include <string>
#include <vector>

#include "schema/shape.hpp"

namespace wg::analysis {

// Strings for an example to choose from: likely ones first, and then those at the edges of the
// shape's patterns and lengths. Not all of them need pass it.
std::vector<std::string> sample_texts(const schema::Shape& shape);
std::vector<std::string> sample_matches(const std::string& pattern);

}  // namespace wg::analysis
