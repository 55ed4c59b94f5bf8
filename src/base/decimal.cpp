#include "base/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

namespace wg {
namespace {

using Int128 = __int128;
using Magnitude = unsigned __int128;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, Decimal::kMaxDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();
constexpr auto kCoefficientBound = static_cast<Magnitude>(kPowersOfTen.back());

Magnitude magnitude(Int128 value) { return value < 0 ? -static_cast<Magnitude>(value) : value; }

// value * 10^places, unless that overflows.
std::optional<Int128> shifted(Int128 value, int places) {
  if (value == 0) return 0;
  Int128 result = 0;
  if (places > Decimal::kMaxDigits ||
      __builtin_mul_overflow(value, kPowersOfTen[places], &result)) {
    return std::nullopt;
  }
  return result;
}

// The next digit of a long division. Adds ten times over, since remainder * 10 can overflow.
int next_quotient_digit(Magnitude& remainder, Magnitude divisor) {
  const Magnitude step = std::exchange(remainder, 0);
  int digit = 0;
  for (int i = 0; i < 10; ++i) {
    remainder += step;
    if (remainder >= divisor) {
      remainder -= divisor;
      ++digit;
    }
  }
  return digit;
}

bool take_minus_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  const bool negative = take_minus_sign(text);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return negative ? -std::int64_t{value} : std::int64_t{value};
}

}  // namespace

std::optional<Decimal> Decimal::checked(Wide coefficient, int exponent) {
  Decimal result(coefficient, exponent);
  if (magnitude(coefficient) < kCoefficientBound &&
      std::abs(exponent) < kMaxExponent - kMaxDigits) {
    return result;
  }
  result = result.reduced();
  const auto digits =
      std::upper_bound(kPowersOfTen.begin(), kPowersOfTen.end(), magnitude(result.coefficient_),
                       [](Magnitude a, Wide b) { return a < magnitude(b); }) -
      kPowersOfTen.begin();
  if (digits > kMaxDigits || std::abs(result.exponent_ + digits - 1) > kMaxExponent) {
    return std::nullopt;
  }
  return result;
}

Decimal Decimal::reduced() const {
  if (coefficient_ == 0) return {};
  const auto strip = [this](auto coefficient) {
    int exponent = exponent_;
    for (; coefficient % 10 == 0; coefficient /= 10) ++exponent;
    return Decimal(coefficient, exponent);
  };
  return is_small() ? strip(static_cast<std::int64_t>(coefficient_)) : strip(coefficient_);
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const bool negative = take_minus_sign(text);
  Wide coefficient = 0;
  std::int64_t exponent = 0;
  std::int64_t zeros = 0;  // held back, so that trailing zeros cost no precision
  bool any_digit = false;
  bool after_point = false;
  for (; !text.empty() && text[0] != 'e' && text[0] != 'E'; text.remove_prefix(1)) {
    const char c = text[0];
    if (c == '.' && !std::exchange(after_point, true)) continue;
    if (c < '0' || c > '9') return std::nullopt;
    any_digit = true;
    if (after_point) --exponent;
    if (c == '0') {
      if (coefficient != 0) ++zeros;
      continue;
    }
    if (zeros >= kMaxDigits || coefficient >= kPowersOfTen[kMaxDigits - 1 - zeros]) {
      return std::nullopt;
    }
    coefficient = coefficient * kPowersOfTen[std::exchange(zeros, 0) + 1] + (c - '0');
  }
  const auto written = text.empty() ? 0 : parse_exponent(text.substr(1));
  if (!any_digit || !written) return std::nullopt;
  if (coefficient == 0) return Decimal();
  exponent += zeros + *written;
  if (std::abs(exponent) > 2 * kMaxExponent) return std::nullopt;
  if (negative) coefficient = -coefficient;
  // Whole numbers keep exponent 0, so that most sums and comparisons need no aligning.
  if (exponent > 0 && exponent < 19) {
    if (const auto plain = shifted(coefficient, static_cast<int>(exponent))) {
      return checked(*plain, 0);
    }
  }
  return checked(coefficient, static_cast<int>(exponent));
}

std::optional<Decimal> Decimal::from_double(double value) {
  if (!std::isfinite(value)) return std::nullopt;
  std::array<char, 32> text{};
  const auto written =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific);
  return parse({text.data(), static_cast<std::size_t>(written.ptr - text.data())});
}

std::optional<Decimal> Decimal::aligned_sum(const Decimal& other) const {
  const auto sum = [](const Decimal& a, const Decimal& b) -> std::optional<Decimal> {
    const int exponent = std::min(a.exponent_, b.exponent_);
    const auto left = shifted(a.coefficient_, a.exponent_ - exponent);
    const auto right = shifted(b.coefficient_, b.exponent_ - exponent);
    Wide total = 0;
    if (!left || !right || __builtin_add_overflow(*left, *right, &total)) return std::nullopt;
    return checked(total, exponent);
  };
  if (coefficient_ == 0) return other;
  if (other.coefficient_ == 0) return *this;
  if (auto result = sum(*this, other)) return result;

  // The last digit is set apart, so that no step overflows when the result itself fits.
  Decimal fine = reduced();
  Decimal coarse = other.reduced();
  if (fine.exponent_ > coarse.exponent_) std::swap(fine, coarse);
  Wide last = fine.coefficient_ % 10;
  if (coarse.exponent_ == fine.exponent_) {
    last += coarse.coefficient_ % 10;
    coarse = {coarse.coefficient_ / 10, coarse.exponent_ + 1};
  }
  const auto head = sum({fine.coefficient_ / 10 + last / 10, fine.exponent_ + 1}, coarse);
  return !head || last % 10 == 0 ? head : sum(*head, {last % 10, fine.exponent_});
}

std::optional<Decimal> Decimal::times(const Decimal& other) const {
  Decimal a = reduced();
  Decimal b = other.reduced();
  Wide product = 0;
  while (__builtin_mul_overflow(a.coefficient_, b.coefficient_, &product)) {
    // A 2 from one side and a 5 from the other make a trailing zero, which needs no room.
    if (a.coefficient_ % 2 != 0) std::swap(a, b);
    if (a.coefficient_ % 2 != 0 || b.coefficient_ % 5 != 0) return std::nullopt;
    a = {a.coefficient_ / 2, a.exponent_ + 1};
    b.coefficient_ /= 5;
  }
  return checked(product, a.exponent_ + b.exponent_);
}

std::optional<Decimal> Decimal::divided_by(const Decimal& divisor) const {
  if (divisor.coefficient_ == 0) return std::nullopt;
  const Magnitude by = magnitude(divisor.coefficient_);
  Magnitude quotient = magnitude(coefficient_) / by;
  Magnitude remainder = magnitude(coefficient_) % by;
  int exponent = exponent_ - divisor.exponent_;

  for (; exponent > -kQuotientPlaces && remainder != 0; --exponent) {
    if (quotient >= kCoefficientBound / 10) return std::nullopt;
    quotient = quotient * 10 + next_quotient_digit(remainder, by);
  }
  // Where the part that is cut off lies, against half of the last place kept.
  auto cut = remainder * 2 <=> by;
  if (const int excess = -kQuotientPlaces - exponent; excess > 0) {
    if (excess > kMaxDigits) return Decimal();
    const Magnitude unit = kPowersOfTen[excess];
    cut = quotient % unit * 2 + (remainder != 0 ? 1 : 0) <=> unit;
    quotient /= unit;
    exponent = -kQuotientPlaces;
  }
  if (std::is_gt(cut) || (std::is_eq(cut) && quotient % 2 == 1)) ++quotient;
  return checked(static_cast<Wide>(quotient) * sign() * divisor.sign(), exponent);
}

std::optional<Decimal> Decimal::remainder(const Decimal& divisor) const {
  if (divisor.coefficient_ == 0) return std::nullopt;
  const int exponent = std::min(exponent_, divisor.exponent_);
  const auto aligned = shifted(divisor.coefficient_, divisor.exponent_ - exponent);
  if (!aligned) return *this;
  const Magnitude by = magnitude(*aligned);
  Magnitude rest = magnitude(coefficient_) % by;
  for (int i = exponent; i < exponent_ && rest != 0; ++i) next_quotient_digit(rest, by);
  return checked(static_cast<Wide>(rest) * sign(), exponent);
}

std::strong_ordering Decimal::aligned_order(const Decimal& other) const {
  if (exponent_ < other.exponent_) return (-other).aligned_order(-*this);
  const auto aligned = shifted(coefficient_, exponent_ - other.exponent_);
  return aligned ? *aligned <=> other.coefficient_ : sign() <=> 0;
}

bool Decimal::is_multiple_of(const Decimal& step) const {
  if (coefficient_ == 0) return true;
  const Decimal value = reduced();
  const Decimal unit = step.reduced();
  if (unit.coefficient_ == 0 || value.exponent_ < unit.exponent_) return false;
  // Each place between the two exponents supplies one factor of 2 and one of 5.
  Magnitude rest = magnitude(unit.coefficient_);
  for (const unsigned factor : {2U, 5U}) {
    for (int i = unit.exponent_; i < value.exponent_ && rest % factor == 0; ++i) rest /= factor;
  }
  return magnitude(value.coefficient_) % rest == 0;
}

bool Decimal::survives_double() const {
  // A normal double holds any 15 digits.
  if (magnitude(coefficient_) < magnitude(kPowersOfTen[15]) && std::abs(exponent_) < 290) {
    return true;
  }
  return from_double(to_double()) == *this;
}

Decimal Decimal::truncated() const {
  if (exponent_ >= 0) return *this;
  return -exponent_ > kMaxDigits ? Decimal() : Decimal(coefficient_ / kPowersOfTen[-exponent_], 0);
}

std::optional<Decimal::Wide> Decimal::whole() const {
  if (exponent_ == 0) return coefficient_;
  const Decimal value = reduced();
  return value.exponent_ < 0 ? std::nullopt : shifted(value.coefficient_, value.exponent_);
}

std::optional<std::int64_t> Decimal::to_int() const {
  const auto value = whole();
  if (!value || *value != static_cast<std::int64_t>(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<std::uint64_t> Decimal::to_unsigned() const {
  const auto value = whole();
  if (!value || *value != static_cast<std::uint64_t>(*value)) return std::nullopt;
  return static_cast<std::uint64_t>(*value);
}

double Decimal::to_double() const {
  const std::string text = to_string();
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc())
    return value;
  return exponent_ > 0 ? sign() * std::numeric_limits<double>::infinity() : 0.0;
}

void Decimal::append_to(std::string& out) const {
  const Decimal value = reduced();
  std::array<char, kMaxDigits> buffer{};
  const Magnitude size = magnitude(value.coefficient_);
  const char* end =
      value.is_small()
          ? std::to_chars(buffer.begin(), buffer.end(), static_cast<std::uint64_t>(size)).ptr
          : fmt::format_to(buffer.data(), "{}", size);
  const auto count = static_cast<int>(end - buffer.data());
  const std::string_view digits(buffer.data(), count);
  const int point = count + value.exponent_;

  // ECMA-262, Number::toString.
  if (value.coefficient_ < 0) out += '-';
  if (count <= point && point <= 21) {
    out.append(digits).append(point - count, '0');
  } else if (0 < point && point <= 21) {
    out.append(digits.substr(0, point)).append(".").append(digits.substr(point));
  } else if (-6 < point && point <= 0) {
    out.append("0.").append(-point, '0').append(digits);
  } else {
    out += digits[0];
    if (count > 1) out.append(".").append(digits.substr(1));
    out += fmt::format("e{:+}", point - 1);
  }
}

std::string Decimal::to_string() const {
  std::string text;
  append_to(text);
  return text;
}

}  // namespace wg
