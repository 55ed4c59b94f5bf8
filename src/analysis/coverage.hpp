#pragma once

#include <functional>
#include <set>

#include "policy/program.hpp"

// When one count is never below another, whatever requests have run. This is how limits over time
// come into a formula about one request.
namespace wg::analysis {

// A capability of one policy. `capability` is null if the policy has none of that name.
struct Version {
  const policy::Policy* policy = nullptr;
  const policy::Capability* capability = nullptr;
};

// The capability of `other` that has the name of `own`, or else is it under another name and so
// has its counts. Null if there is none, or if that is in doubt.
const policy::Capability* counterpart(const policy::Policy& policy, const policy::Capability& own,
                                      const policy::Policy& other);
// Whether a removed capability may have left its counts to several, or several to one.
bool has_unclear_heirs(const policy::Policy& before, const policy::Policy& after);

// A template without the text around its parts. Two with the same tell the same requests apart.
std::string parts_text(const policy::ResourceTemplate& resource);

// Whether all that adds to the limit at `index` is a whole number.
bool has_whole_totals(Version version, std::size_t index);

// Whether `wide` holds all that `narrow` does, at every moment.
bool covers(const policy::Window& wide, const policy::Window& narrow);

// Whether the first adds at least as much as the second for any request, though their `sum` is
// written differently. Both belong to the capability in hand.
using AddsNoLess = std::function<bool(const policy::Meter&, const policy::Meter&)>;

// Whether a request's total on the limit at `high_index`, with the request in it, is at least that
// on the one at `low_index`. The two versions are of one capability.
bool limit_covers(Version high, std::size_t high_index, Version low, std::size_t low_index,
                  const AddsNoLess& adds_no_less);

// The parts of a request that a limit's key is made of, such as {"args", "order_id"} or {"agent"}.
using KeyInputs = std::set<cel::Path>;
KeyInputs key_inputs(const policy::Program& program, const policy::Meter& meter);
// Null if it has no limit of that id.
const policy::Meter* meter_named(const policy::Program& program, std::string_view id);

// Whether the limit has been written anew in a way that may well count as before: under other keys,
// or in other units. Then totals that tell the two apart need not ever arise.
bool may_be_rewritten(const policy::Capability& before, const policy::Capability& after,
                      std::string_view id);

// A history of each of two versions, by index, and which counts all that the other does.
struct HistoryPair {
  std::size_t first = 0;
  std::size_t second = 0;
  bool first_covers = false;
  bool second_covers = false;
};
// No history is in two pairs. Those that count alike go together, whatever their names.
std::vector<HistoryPair> pair_histories(Version first, Version second);

}  // namespace wg::analysis
