#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cel/value.hpp"

// IP addresses and networks as text.
namespace wg::cel {

// IPv4 or IPv6, with no zone, and no leading zero in a decimal part.
std::optional<Value::Address> read_address(std::string_view text);

// Each is an error for an IPv4 address written as IPv6, which could slip past a test of its
// network.
Value parse_ip(std::string_view text);
Value parse_cidr(std::string_view text);  // "10.0.0.0/8"; bits past the prefix are kept

// Of an ip or a cidr, in the one form of RFC 5952.
std::string address_text(const Value& value);

}  // namespace wg::cel
