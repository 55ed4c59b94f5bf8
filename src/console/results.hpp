#pragma once

#include "finder.hpp"
#include "html.hpp"

// Records that were found, each with what has become of its request.
namespace writgate::console {

// With `by_request`, each row stands for a whole request. Otherwise it also says what its record
// did.
Html results_table(const Visit& visit, const std::vector<Node>& records, bool by_request);
// The same as CSV, in which no cell is a formula to a spreadsheet.
std::string results_csv(const Visit& visit, const std::vector<Node>& records, bool by_request);

}  // namespace writgate::console
