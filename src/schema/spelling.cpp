#include "schema/spelling.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>

#include "base/decimal.hpp"

namespace wg::schema::spelling {
namespace {

constexpr int kMinutesPerDay = 24 * 60;

int digits_at(std::string_view text, std::size_t at, std::size_t count = 2, int base = 10) {
  int value = 0;
  std::from_chars(text.data() + at, text.data() + at + count, value, base);
  return value;
}

// A time in UTC, which may fall on the day before or after.
struct UtcTime {
  int days;
  std::string text;
};

UtcTime in_utc(std::string_view text) {
  const std::size_t zone = text.find_first_of("Zz+-");
  int minutes = digits_at(text, 0) * 60 + digits_at(text, 3) + kMinutesPerDay;
  if (zone + 1 < text.size()) {
    const int offset = digits_at(text, zone + 1) * 60 + digits_at(text, zone + 4);
    minutes += text[zone] == '-' ? offset : -offset;
  }
  std::string_view fraction = text.substr(8, zone - 8);
  fraction = fraction.substr(0, fraction.find_last_not_of(".0") + 1);
  return {minutes / kMinutesPerDay - 1, fmt::format("{:02}:{:02}:{}{}Z", minutes / 60 % 24,
                                                    minutes % 60, text.substr(6, 2), fraction)};
}

// RFC 3986 section 6.2.2.2.
std::string with_plain_escapes(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out += text[i];
      continue;
    }
    const int byte = digits_at(text, i + 1, 2, 16);
    const bool unreserved = (byte >= '0' && byte <= '9') ||
                            ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '-' ||
                            byte == '.' || byte == '_' || byte == '~';
    out += unreserved ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    i += 2;
  }
  return out;
}

}  // namespace

std::string instant(std::string_view text) {
  namespace chrono = std::chrono;
  const UtcTime time = in_utc(text.substr(11));
  const chrono::sys_days written =
      chrono::year(digits_at(text, 0, 4)) / digits_at(text, 5) / digits_at(text, 8);
  const chrono::year_month_day day = written + chrono::days(time.days);
  return fmt::format("{:04}-{:02}-{:02}T{}", int{day.year()}, unsigned{day.month()},
                     unsigned{day.day()}, time.text);
}

std::string time_of_day(std::string_view text) { return in_utc(text).text; }

// Months and seconds are kept apart, since a month has no one length.
std::string duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  std::optional<Decimal> months = Decimal();
  std::optional<Decimal> seconds = Decimal();
  bool in_time = false;
  for (std::size_t at = text.find('P') + 1; at < text.size();) {
    const std::size_t end = text.find_first_of("YMWDTHS", at);
    const char unit = text[end];
    const auto count = Decimal::parse(text.substr(at, end - at));
    at = end + 1;
    in_time |= unit == 'T';
    if (unit == 'T') continue;
    const bool in_months = unit == 'Y' || (unit == 'M' && !in_time);
    constexpr std::array<std::int64_t, 6> kSizes{12, 604'800, 86'400, 3'600, 60, 1};
    const Decimal size(in_months && unit == 'M' ? 1
                                                : kSizes[std::string_view("YWDHMS").find(unit)]);
    const auto part = count ? count->times(negative ? -size : size) : std::nullopt;
    auto& total = in_months ? months : seconds;
    total = part && total ? total->plus(*part) : std::nullopt;
  }
  if (!months || !seconds) return std::string(text);
  return fmt::format("P{}MT{}S", months->to_string(), seconds->to_string());
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter |= 0x20;
  }
  return lower;
}

std::string ip_address(std::string_view text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> out{};
  if (inet_pton(AF_INET6, std::string(text).c_str(), &address) != 1) return std::string(text);
  // An IPv4 address inside an IPv6 one (RFC 4291 section 2.5.5.2) is that address.
  if (IN6_IS_ADDR_V4MAPPED(&address)) {
    return inet_ntop(AF_INET, &address.s6_addr[12], out.data(), out.size());
  }
  return inet_ntop(AF_INET6, &address, out.data(), out.size());
}

std::string network(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::string_view whole = text.find(':') == std::string_view::npos ? "/32" : "/128";
  return ip_address(text.substr(0, slash)) +
         std::string(slash < text.size() ? text.substr(slash) : whole);
}

std::string email(std::string_view text) {
  const std::size_t at = text.rfind('@');
  return std::string(text.substr(0, at)) + lower_case(text.substr(at));
}

// RFC 3986 sections 6.2.2 and 6.2.3, but for dot segments.
std::string uri(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string scheme = lower_case(text.substr(0, colon + 1));
  std::string rest = with_plain_escapes(text.substr(colon + 1));
  if (!rest.starts_with("//")) return scheme + rest;
  const std::size_t end = std::min(rest.find_first_of("/?#", 2), rest.size());
  const std::size_t start = rest.rfind('@', end - 1) + 1;
  std::string host = lower_case(std::string_view(rest).substr(start, end - start));
  const std::string_view port = scheme == "https:" ? ":443" : scheme == "http:" ? ":80" : "";
  if (host.ends_with(port)) host.resize(host.size() - port.size());
  if (host.ends_with(':')) host.pop_back();
  if (!port.empty() && (end == rest.size() || rest[end] != '/')) host += '/';
  return scheme + rest.replace(start, end - start, host);
}

}  // namespace wg::schema::spelling
