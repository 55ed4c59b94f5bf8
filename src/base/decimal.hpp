#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace wg {

// An exact decimal of up to 38 significant digits, between 1e-1000 and 1e1000 in size.
// Arithmetic is exact or gives no value; it never rounds, except in `divided_by`.
class Decimal {
 public:
  static constexpr int kMaxDigits = 38;
  static constexpr int kMaxExponent = 1000;
  static constexpr int kQuotientPlaces = 18;

  constexpr Decimal() = default;
  constexpr explicit Decimal(std::int64_t value) : coefficient_(value) {}
  static Decimal from_unsigned(std::uint64_t value) { return {value, 0}; }
  // The shortest digits that read back as `value`. Empty for NaN and the infinities.
  static std::optional<Decimal> from_double(double value);
  // Reads [+-]digits[.digits][e[+-]digits], where one side of the point may be empty.
  static std::optional<Decimal> parse(std::string_view text);

  [[nodiscard]] std::optional<Decimal> plus(const Decimal& other) const {
    if (is_near(other)) {
      const int exponent = std::min(exponent_, other.exponent_);
      return Decimal(scaled_to(exponent) + other.scaled_to(exponent), exponent);
    }
    return aligned_sum(other);
  }
  [[nodiscard]] std::optional<Decimal> minus(const Decimal& other) const { return plus(-other); }
  [[nodiscard]] std::optional<Decimal> times(const Decimal& other) const;
  // Rounded half to even at 18 places. Empty for a zero divisor.
  [[nodiscard]] std::optional<Decimal> divided_by(const Decimal& divisor) const;
  // With the sign of this value, as for integers. Empty for a zero divisor.
  [[nodiscard]] std::optional<Decimal> remainder(const Decimal& divisor) const;
  Decimal operator-() const { return {-coefficient_, exponent_}; }

  [[nodiscard]] int sign() const { return int{coefficient_ > 0} - int{coefficient_ < 0}; }
  [[nodiscard]] bool is_integer() const { return exponent_ >= 0 || reduced().exponent_ >= 0; }
  [[nodiscard]] bool is_multiple_of(const Decimal& step) const;
  // Whether the value is the same after a trip through a double, as RFC 8785 would send it.
  [[nodiscard]] bool survives_double() const;
  // Whether it can be signed: it survives a double, or is a 64-bit integer, signed or not.
  [[nodiscard]] bool is_portable() const { return survives_double() || to_int() || to_unsigned(); }

  [[nodiscard]] Decimal truncated() const;  // towards zero
  // Empty unless the value is a whole number in the type's range.
  [[nodiscard]] std::optional<std::int64_t> to_int() const;
  [[nodiscard]] std::optional<std::uint64_t> to_unsigned() const;
  [[nodiscard]] double to_double() const;  // nearest
  // Laid out as ECMAScript lays out a number's digits, which is what RFC 8785 asks for.
  [[nodiscard]] std::string to_string() const;
  void append_to(std::string& out) const;

  std::strong_ordering operator<=>(const Decimal& other) const {
    if (!is_near(other)) return aligned_order(other);
    const int exponent = std::min(exponent_, other.exponent_);
    return scaled_to(exponent) <=> other.scaled_to(exponent);
  }
  bool operator==(const Decimal& other) const { return std::is_eq(*this <=> other); }

 private:
  using Wide = __int128;

  constexpr Decimal(Wide coefficient, int exponent)
      : coefficient_(coefficient), exponent_(exponent) {}
  static std::optional<Decimal> checked(Wide coefficient, int exponent);
  [[nodiscard]] bool is_small() const {
    return coefficient_ == static_cast<std::int64_t>(coefficient_);
  }
  // True of amounts of money. Either can then be scaled to the other's exponent, and added to it,
  // far inside the limits.
  [[nodiscard]] bool is_near(const Decimal& other) const {
    return is_small() && other.is_small() && std::abs(exponent_) <= 4 &&
           std::abs(other.exponent_) <= 4;
  }
  [[nodiscard]] Wide scaled_to(int exponent) const {
    static constexpr std::array<std::int64_t, 9> kScales{
        1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
    return Wide{static_cast<std::int64_t>(coefficient_)} * kScales[exponent_ - exponent];
  }
  [[nodiscard]] Decimal reduced() const;  // without trailing zeros
  [[nodiscard]] std::optional<Wide> whole() const;
  [[nodiscard]] std::optional<Decimal> aligned_sum(const Decimal& other) const;
  [[nodiscard]] std::strong_ordering aligned_order(const Decimal& other) const;

  Wide coefficient_ = 0;
  int exponent_ = 0;
};

}  // namespace wg
