#pragma once

#include <random>
#include <string>

#include "policy/policy.hpp"

namespace wg::testing {

using Random = std::mt19937_64;

template <typename Items>
const auto& pick(Random& random, const Items& items) {
  return items[random() % items.size()];
}

// Makes one slip or edit in a policy's content, and says which. The result need not load.
std::string mutate(json::Value& content, Random& random);

// Sends random requests to both versions with the real evaluator. What `after` lets run is counted
// by both. Describes the first that `after` treats more leniently, or is empty. Adds to `ran`.
std::string find_leniency(const policy::Policy& before, const policy::Policy& after, Random& random,
                          int requests, int& ran);

}  // namespace wg::testing
