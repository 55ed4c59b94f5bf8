#pragma once

#include <cstddef>
#include <string_view>

#include "json/value.hpp"

namespace wg::json {

struct ParseOptions {
  std::size_t max_depth = 64;
  // Refuse a number that is not Decimal::is_portable. For all that is signed.
  bool portable_numbers = false;
};

// Strict RFC 8259: refuses duplicate members, invalid Unicode, a byte order mark and trailing
// bytes. Throws Fault::invalid as "WHAT is not valid JSON: line L, column C: cause".
Value parse(std::string_view text, std::string_view what, const ParseOptions& options = {});

}  // namespace wg::json
