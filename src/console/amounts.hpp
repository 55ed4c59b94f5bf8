#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <writgate/writgate.hpp>

namespace writgate::console {

// An exact number to add up for display. One that is too large or too fine is unknown, and so is
// any sum that has it.
class Figure {
 public:
  Figure() = default;
  explicit Figure(std::string_view number);

  Figure operator+(const Figure& other) const;
  [[nodiscard]] bool is_known() const { return millionths_.has_value(); }
  // An unknown figure comes before all others.
  auto operator<=>(const Figure&) const = default;  // NOLINT(modernize-use-nullptr)
  [[nodiscard]] std::string text() const;

 private:
  std::optional<std::int64_t> millionths_ = 0;
};

// What a capability's card names. Either may be empty.
struct Amount {
  // From the "card" of a request or a record.
  static Amount of(const Node& request);
  [[nodiscard]] std::string text() const;

  std::string number;
  std::string currency;
};

}  // namespace writgate::console
