#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "message.hpp"

namespace writgate::http {

struct Address {
  // "HOST:PORT", or "HOST" alone if there is a default port. An IPv6 host is in brackets.
  static std::optional<Address> parse(std::string_view text,
                                      std::optional<std::uint16_t> default_port = std::nullopt);

  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string bare_host() const;  // without brackets

  std::string host;
  std::uint16_t port = 0;
};

// An http or https URL with no user, password or fragment.
struct Url {
  static std::optional<Url> parse(std::string_view text);

  [[nodiscard]] std::string authority() const;  // without a default port
  [[nodiscard]] std::string origin() const;
  // Whether nobody on the network can read or change what is sent to it.
  [[nodiscard]] bool is_private() const { return tls || address.is_loopback(); }

  bool tls = false;
  Address address;
  std::string target;  // starts with "/"
};

// Encodes all but RFC 3986's unreserved characters.
std::string percent_encoded(std::string_view text);
// Leaves a "%" that starts no escape as it is.
std::string percent_decoded(std::string_view text);
// The decoded query of a target. A name that is repeated has its first value.
Fields query_of(std::string_view target);

}  // namespace writgate::http
