#include "base/sum.hpp"

#include <gmp.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace wg {
namespace {

// Enough for every digit of the smallest Decimal.
constexpr int kSumPlaces = Decimal::kMaxExponent + Decimal::kMaxDigits;
constexpr std::size_t kLongestSum = 4 * kSumPlaces;

// `digits` times ten to the `exponent`, in plain form.
std::string plain_digits(bool negative, std::string digits, int exponent) {
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return "0";
  for (; exponent < 0 && digits.back() == '0'; ++exponent) digits.pop_back();
  if (exponent >= 0) {
    digits.append(exponent, '0');
  } else {
    const auto places = static_cast<std::size_t>(-exponent);
    if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
    digits.insert(digits.size() - places, 1, '.');
  }
  return negative ? '-' + digits : digits;
}

std::string without_exponent(std::string text) {
  const std::size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  int exponent = 0;
  std::from_chars(text.data() + mark + (text[mark + 1] == '+' ? 2 : 1), text.data() + text.size(),
                  exponent);
  text.resize(mark);
  if (const std::size_t point = text.find('.'); point != std::string::npos) {
    exponent -= static_cast<int>(mark - point - 1);
    text.erase(point, 1);
  }
  const bool negative = text[0] == '-';
  return plain_digits(negative, text.substr(negative ? 1 : 0), exponent);
}

}  // namespace

// A whole number of units of the last place.
struct Sum::Large {
  Large() { mpz_init(units); }
  Large(const Large& other) { mpz_init_set(units, other.units); }
  Large& operator=(const Large&) = delete;
  ~Large() { mpz_clear(units); }

  bool read(std::string_view plain) {
    const std::size_t point = std::min(plain.find('.'), plain.size());
    const std::string_view fraction = plain.substr(std::min(point + 1, plain.size()));
    if (fraction.size() > kSumPlaces) return false;
    std::string digits = std::string(plain.substr(0, point)).append(fraction);
    digits.append(kSumPlaces - fraction.size(), '0');
    return mpz_set_str(units, digits.c_str(), 10) == 0;
  }

  [[nodiscard]] std::string digits() const {
    std::string text(mpz_sizeinbase(units, 10) + 2, '\0');
    text.resize(std::strlen(mpz_get_str(text.data(), 10, units)));
    return text.substr(text[0] == '-' ? 1 : 0);
  }

  [[nodiscard]] std::string to_string() const {
    return plain_digits(mpz_sgn(units) < 0, digits(), -kSumPlaces);
  }

  mpz_t units;
};

Sum::Sum(const Large& value) {
  if (const auto fits = Decimal::parse(value.to_string())) {
    small_ = *fits;
  } else {
    large_ = std::make_shared<const Large>(value);
  }
}

Sum::Large Sum::large() const {
  if (large_) return *large_;
  Large value;
  value.read(to_string());
  return value;
}

std::optional<Sum> Sum::parse(std::string_view text) {
  if (const auto fits = Decimal::parse(text)) return Sum(*fits);
  Large value;
  if (text.size() > kLongestSum || !value.read(text) || value.to_string() != text) {
    return std::nullopt;
  }
  return Sum(value);
}

Sum Sum::operator+(const Sum& other) const {
  if (!large_ && !other.large_) {
    if (const auto sum = small_.plus(other.small_)) return *sum;
  }
  Large sum = large();
  mpz_add(sum.units, sum.units, other.large().units);
  return Sum(sum);
}

Sum Sum::operator-() const {
  if (!large_) return -small_;
  Large negated = *large_;
  mpz_neg(negated.units, negated.units);
  return Sum(negated);
}

int Sum::sign() const { return large_ ? mpz_sgn(large_->units) : small_.sign(); }

std::strong_ordering Sum::operator<=>(const Sum& other) const {
  if (!large_ && !other.large_) return small_ <=> other.small_;
  return (*this - other).sign() <=> 0;
}

Decimal Sum::rounded_up() const {
  if (!large_) return small_;
  const int dropped = std::max(0, static_cast<int>(large_->digits().size()) - Decimal::kMaxDigits);
  Large step;
  Large rounded;
  mpz_ui_pow_ui(step.units, 10, std::max(dropped, Decimal::kMaxDigits));
  mpz_cdiv_q(rounded.units, large_->units, step.units);
  mpz_mul(rounded.units, rounded.units, step.units);
  if (const auto fits = Decimal::parse(rounded.to_string())) return *fits;
  const Decimal largest =
      Decimal::parse(std::string(Decimal::kMaxDigits, '9') + 'e' +
                     std::to_string(Decimal::kMaxExponent - Decimal::kMaxDigits))
          .value();
  return sign() > 0 ? largest : -largest;
}

std::string Sum::to_string() const {
  return large_ ? large_->to_string() : without_exponent(small_.to_string());
}

}  // namespace wg
