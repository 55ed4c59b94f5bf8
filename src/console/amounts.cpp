#include "amounts.hpp"

#include <fmt/format.h>

#include "html.hpp"

namespace writgate::console {

Figure::Figure(std::string_view number) : millionths_(std::nullopt) {
  try {
    if (!number.empty()) millionths_ = Decimal::parse(number).to_units(6);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
  }
}

Figure Figure::operator+(const Figure& other) const {
  Figure sum;
  if (!millionths_ || !other.millionths_ ||
      __builtin_add_overflow(*millionths_, *other.millionths_, &sum.millionths_.emplace())) {
    sum.millionths_.reset();
  }
  return sum;
}

std::string Figure::text() const {
  return millionths_ ? Decimal::from_units(*millionths_, 6).json() : "an unknown amount";
}

Amount Amount::of(const Node& request) {
  const Node card = request["card"];
  return {shown(card["amount"]), shown(card["currency"])};
}

std::string Amount::text() const {
  if (currency.empty()) return number;
  const bool has_tenths = number.size() > 2 && number.find('.') == number.size() - 2;
  return fmt::format("{}{} {}", number, has_tenths ? "0" : "", currency);
}

}  // namespace writgate::console
