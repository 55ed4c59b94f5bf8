#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/program.hpp"

namespace wg::policy {

// An argument whose size matters, unlike that of an id or a code: any decimal, an integer that is
// weighed or is named like a sum of money, and text that is converted to be weighed.
struct Amount {
  cel::Path path;    // a list stands for its items
  std::string name;  // such as "args.lines[].price"
  const schema::Shape* shape = nullptr;
  std::optional<Decimal> copies;   // the most in one request; empty for any number
  std::set<std::string> weighers;  // ids of the rules that order it and the limits that sum it
};

std::vector<Amount> amounts_of(const Program& program);

// Such as amount, price or total_cents, but not price_id.
bool is_named_like_money(std::string name);

// The least difference between two numbers of the shape, if there is one.
std::optional<Decimal> step_of(const schema::Shape& shape);

}  // namespace wg::policy
