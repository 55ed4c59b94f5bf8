#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json/parse.hpp"

// For JSON that must not be lost over one bad character: a finished write's result, and facts of
// which most are dropped. Never for what is signed.
namespace wg::json {

// A place where the value is not what the text said.
struct Repair {
  std::vector<std::string> path;  // member names and array indexes (in digits)
  std::string_view cause;         // such as "is NaN or infinite"
};

// Like `parse`, but
// - half a surrogate pair and invalid UTF-8 become U+FFFD;
// - NaN, Infinity, -Infinity and a number that `parse` would refuse become strings;
// - of repeated members the last stays;
// - an array or object past `max_depth` becomes a string of its text.
// Adds each of these to `repairs`, unless that is null. Throws only for text that is not JSON.
Value parse_lenient(std::string_view text, std::string_view what, const ParseOptions& options = {},
                    std::vector<Repair>* repairs = nullptr);

// Any bytes as valid UTF-8, with U+FFFD for what was not.
std::string repair_utf8(std::string_view bytes);

}  // namespace wg::json
