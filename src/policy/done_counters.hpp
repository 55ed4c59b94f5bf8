#pragma once

#include <string_view>

namespace wg::policy {

// The first item in the name of a History::done_counter. No capability can be called this.
inline constexpr std::string_view kDoneHistory = "history done";

inline bool is_done_counter(std::string_view counter) {
  return counter.starts_with("[\"") && counter.substr(2).starts_with(kDoneHistory);
}

}  // namespace wg::policy
