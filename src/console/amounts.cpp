#include "amounts.hpp"

#include <fmt/format.h>

#include <algorithm>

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
  const Node args = request[request["args"].exists() ? "args" : "public"];
  const std::string_view number = args["amount"].text();
  if (number.empty() || number.size() > 24 ||
      number.find_first_not_of("0123456789.", number.starts_with('-') ? 1 : 0) !=
          std::string_view::npos) {
    return {};
  }
  const std::string_view currency = args["currency"].text();
  const bool is_code = currency.size() == 3 && std::ranges::all_of(currency, [](unsigned char c) {
                         return std::isalpha(c) != 0;
                       });
  return {std::string(number), std::string(is_code ? currency : "")};
}

std::string Amount::text() const {
  if (currency.empty()) return number;
  const bool has_tenths = number.size() > 2 && number.find('.') == number.size() - 2;
  return fmt::format("{}{} {}", number, has_tenths ? "0" : "", currency);
}

}  // namespace writgate::console
