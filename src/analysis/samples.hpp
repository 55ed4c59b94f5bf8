#pragma once

#include <string>
#include <vector>

#include "schema/shape.hpp"

namespace wg::analysis {

// Strings for an example to choose from: likely ones first, and then those at the edges of the
// shape's patterns and lengths. Not all of them need pass it.
std::vector<std::string> sample_texts(const schema::Shape& shape);
std::vector<std::string> sample_matches(const std::string& pattern);

// Whether `narrow` is `wide` but for counts, such as {2,8}, that each lie within the other's. Then
// all that matches it matches `wide`.
bool only_repeats_less(const std::string& narrow, const std::string& wide);

}  // namespace wg::analysis
