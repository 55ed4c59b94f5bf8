#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

// What is known at one place in an expression: the has() tests that have passed, and the values
// that fields have, or have not.
class Guards {
 public:
  // Adds what follows from a checked `condition` being `truth`. The node must stay where it is.
  void assume(const Node& condition, bool truth);
  // For the body of a macro: the items of `range` have passed the filters that made it.
  void assume_of_items(const Node& range);

  [[nodiscard]] bool cover(const Node& select) const;
  // A field of a union, as the alternatives that are still possible have it.
  [[nodiscard]] std::optional<Field> narrow(const Node& select) const;

  [[nodiscard]] std::size_t mark() const { return known_.size(); }
  void forget_since(std::size_t mark) { known_.resize(mark); }

 private:
  struct Known {
    const Node* field = nullptr;        // a select, or has(); it is present
    std::optional<json::Array> values;  // it is one of these, or none of them
    bool among = true;
  };

  void assume_value(const Node& field, const Node& values, bool among);
  [[nodiscard]] bool allow(const Variant& variant, const Node& object) const;

  std::vector<Known> known_;
};

}  // namespace wg::cel
