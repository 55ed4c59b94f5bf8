#include "cel/address.hpp"

#include <arpa/inet.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>

namespace wg::cel {
namespace {

std::string ipv6_text(unsigned __int128 bits) {
  std::array<std::uint16_t, 8> groups{};
  // The first of the longest runs of zeros.
  std::size_t gap_end = 0;
  std::size_t gap_size = 0;
  for (std::size_t i = 0, run = 0; i < groups.size(); ++i) {
    groups[i] = static_cast<std::uint16_t>(bits >> (112 - 16 * i));
    run = groups[i] == 0 ? run + 1 : 0;
    if (run > gap_size) {
      gap_size = run;
      gap_end = i + 1;
    }
  }
  if (gap_size < 2) return fmt::format("{:x}", fmt::join(groups, ":"));
  const std::span<const std::uint16_t> all(groups);
  return fmt::format("{:x}::{:x}", fmt::join(all.first(gap_end - gap_size), ":"),
                     fmt::join(all.subspan(gap_end), ":"));
}

}  // namespace

std::optional<Value::Address> read_address(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  const bool six = text.find(':') != std::string_view::npos;
  std::array<unsigned char, 16> bytes{};
  if (inet_pton(six ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  Value::Address address{0, six ? 128 : 32, six ? 128 : 32};
  for (const unsigned char byte : bytes) address.bits = address.bits << 8 | byte;
  return address;
}

Value parse_ip(std::string_view text) {
  const auto address = read_address(text);
  if (!address) return failure("a string is not an IP address");
  if (address->bits >> 32 == 0xffff) return failure("an IPv4 address is written as IPv6");
  return {Kind::ip, *address};
}

Value parse_cidr(std::string_view text) {
  const Value malformed = failure("a network is not written like \"10.0.0.0/8\"");
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return malformed;
  Value network = parse_ip(text.substr(0, slash));
  const std::string_view digits = text.substr(slash + 1);
  std::uint8_t prefix = 0;
  std::from_chars(digits.begin(), digits.end(), prefix);
  if (network.failed() || digits != std::to_string(prefix) || prefix > network.address.width) {
    return malformed;
  }
  network.kind = Kind::cidr;
  network.address.prefix = prefix;
  return network;
}

std::string address_text(const Value& value) {
  const Value::Address& address = value.address;
  const auto byte = [&](int i) { return static_cast<std::uint8_t>(address.bits >> (120 - 8 * i)); };
  const std::string text = address.width == 32
                               ? fmt::format("{}.{}.{}.{}", byte(0), byte(1), byte(2), byte(3))
                               : ipv6_text(address.bits);
  return value.kind == Kind::cidr ? fmt::format("{}/{}", text, address.prefix) : text;
}

}  // namespace wg::cel
