// Part of writgate.hpp: exact amounts.
#ifndef WRITGATE_DECIMAL_HPP
#define WRITGATE_DECIMAL_HPP

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <writgate/error.hpp>

namespace writgate {

// A number of up to 38 digits. It never rounds, and never passes through a double.
class Decimal {
 public:
  // From a JSON number, such as "42.10".
  static Decimal parse(std::string_view text) {
    if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
      detail::invalid("a decimal must be a JSON number, such as 42.10");
    }
    writgate_doc* doc = nullptr;
    detail::invoke(writgate_doc_parse, text.data(), text.size(), &doc);
    const detail::Owned<writgate_doc, writgate_doc_free> owned(doc);
    const char* canonical = writgate_doc_json(doc, "", nullptr);
    if (canonical == nullptr) throw Error(WRITGATE_MEMORY, "out of memory");
    return Decimal(canonical);
  }

  // From minor units, such as cents: from_units(4210, 2) is 42.10.
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  static Decimal from_units(Integer units, int places) {
    return parse(std::to_string(units) + 'e' + std::to_string(-std::int64_t{places}));
  }

  // In minor units: 42.10 at two places is 4210. Throws if digits would be lost.
  [[nodiscard]] std::int64_t to_units(int places) const {
    if (text_ == "0") return 0;
    const std::size_t mark = text_.find('e');
    std::string digits = text_.substr(0, mark);
    std::int64_t zeros = places;
    if (mark != std::string::npos) zeros += std::stoi(text_.substr(mark + 1));
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
      digits.erase(point, 1);
      zeros -= static_cast<std::int64_t>(digits.size() - point);
    }
    for (; zeros < 0 && digits.back() == '0'; ++zeros) digits.pop_back();
    if (zeros < 0) {
      detail::invalid("the number has more than " + std::to_string(places) + " decimal places");
    }
    constexpr std::int64_t kAlwaysTooMany = 20;
    digits.append(static_cast<std::size_t>(std::min(zeros, kAlwaysTooMany)), '0');
    std::int64_t units = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), units).ec != std::errc()) {
      detail::invalid("the number does not fit in 64 bits");
    }
    return units;
  }

  // The shortest JSON for it, such as "42.1" or "1e+21".
  [[nodiscard]] std::string json() const { return text_; }

  friend bool operator==(const Decimal& a, const Decimal& b) { return a.text_ == b.text_; }
  friend bool operator!=(const Decimal& a, const Decimal& b) { return a.text_ != b.text_; }

  // Copied and never moved, so that none is left without a number.
  Decimal(const Decimal&) = default;
  Decimal& operator=(const Decimal&) = default;

 private:
  friend class Value;
  explicit Decimal(std::string canonical) : text_(std::move(canonical)) {}

  std::string text_;
};

}  // namespace writgate

#endif  // WRITGATE_DECIMAL_HPP
