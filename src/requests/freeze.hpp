#pragma once

#include "requests/outcome.hpp"

// For the last moments of an activation that carries counts over, no request starts or waits. The
// freeze is an unlogged row, and ends by itself if the process that made it dies.
namespace wg::requests {

constexpr std::string_view kFreezeKey = "~f";
constexpr Duration kFreezeLife = std::chrono::seconds(20);

struct Freeze {
  std::string owner;  // a random name
  Time until;

  // One that would last longer than any can was made under a clock that was ahead.
  [[nodiscard]] bool holds(Time clock) const {
    return clock < until && until < clock + 2 * kFreezeLife;
  }
  static void fields(auto& s, auto&& f) { f(s.owner, s.until); }
};

}  // namespace wg::requests
