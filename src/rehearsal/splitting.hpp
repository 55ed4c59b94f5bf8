#pragma once

#include <string>

#include "rehearsal/trial.hpp"

namespace wg::rehearsal {

// The most that one request like `seed` can hold of a number, with no more than those approvals.
struct Ceiling {
  const NumberArg& number;
  const Request& seed;
  Allowance allowance;
  const Point& inside;
  const Point& outside;
};

// Tries to get past it in pieces: in sequence, at once, and as the items of one list.
void rehearse_splitting(Target& target, const Ceiling& ceiling);

// Such as "args.amount past 200 with approvals".
std::string describe_edge(const NumberArg& number, const Decimal& edge, const Allowance& allowance);

}  // namespace wg::rehearsal
