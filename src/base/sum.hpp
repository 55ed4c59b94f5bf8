#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/decimal.hpp"

namespace wg {

// An exact sum of decimals, with as many digits as it takes. No amount can make adding fail.
class Sum {
 public:
  Sum() = default;
  Sum(const Decimal& value) : small_(value) {}
  explicit Sum(std::int64_t value) : small_(value) {}
  // Reads what `to_string` writes.
  static std::optional<Sum> parse(std::string_view text);

  Sum operator+(const Sum& other) const;
  Sum operator-(const Sum& other) const { return *this + -other; }
  Sum operator-() const;
  Sum& operator+=(const Sum& other) { return *this = *this + other; }
  std::strong_ordering operator<=>(const Sum& other) const;
  bool operator==(const Sum& other) const { return std::is_eq(*this <=> other); }
  [[nodiscard]] int sign() const;

  // The least Decimal that is not below it, or else the largest that there is.
  [[nodiscard]] Decimal rounded_up() const;
  // Plain digits with no exponent and no needless zero, such as "-12.5". Each value has one
  // spelling, which is also that of PostgreSQL's trim_scale(numeric).
  [[nodiscard]] std::string to_string() const;

 private:
  struct Large;
  explicit Sum(const Large& value);
  [[nodiscard]] Large large() const;

  Decimal small_;
  std::shared_ptr<const Large> large_;  // only for a value that no Decimal holds
};

}  // namespace wg
