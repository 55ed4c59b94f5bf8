#include "url.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace writgate::http {
namespace {

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_' || c == '~';
}

template <typename Number>
bool read_whole(std::string_view text, Number& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text,
                                      std::optional<std::uint16_t> default_port) {
  Address address;
  const std::size_t colon = text.ends_with(']') ? text.npos : text.rfind(':');
  address.host = lower_case(text.substr(0, colon));
  if (colon == text.npos) {
    if (!default_port) return std::nullopt;
    address.port = *default_port;
  } else if (!read_whole(text.substr(colon + 1), address.port)) {
    return std::nullopt;
  }
  const std::string& host = address.host;
  in6_addr unused{};
  const bool valid = host.starts_with('[')
                         ? host.ends_with(']') && is_header_value(host) &&
                               ::inet_pton(AF_INET6, address.bare_host().c_str(), &unused) == 1
                         : !host.empty() && std::all_of(host.begin(), host.end(), is_unreserved);
  return valid ? std::optional(address) : std::nullopt;
}

bool Address::is_loopback() const {
  in_addr number{};
  return host == "localhost" || host == "[::1]" ||
         (::inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127);
}

std::string Address::bare_host() const {
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

std::optional<Url> Url::parse(std::string_view text) {
  if (!is_header_value(text) || text.find_first_of(" #\\") != text.npos) return std::nullopt;
  const std::size_t slashes = text.find("://");
  const std::string scheme = lower_case(text.substr(0, slashes));
  if (slashes == text.npos || (scheme != "http" && scheme != "https")) return std::nullopt;
  text.remove_prefix(slashes + 3);
  const std::size_t end = std::min(text.find_first_of("/?"), text.size());
  const bool tls = scheme == "https";
  const auto address = Address::parse(text.substr(0, end), tls ? 443 : 80);
  if (!address) return std::nullopt;
  text.remove_prefix(end);
  return Url{tls, *address, (text.starts_with('/') ? "" : "/") + std::string(text)};
}

std::string Url::authority() const {
  if (address.port == (tls ? 443 : 80)) return address.host;
  return fmt::format("{}:{}", address.host, address.port);
}

std::string Url::origin() const { return (tls ? "https://" : "http://") + authority(); }

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    if (text[i] == '%' && i + 2 < text.size() && read_whole(text.substr(i + 1, 2), byte, 16)) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

Fields query_of(std::string_view target) {
  Fields query;
  for (std::size_t at = target.find('?'); at != target.npos;) {
    const std::size_t end = target.find('&', ++at);
    std::string pair(target.substr(at, end - at));
    std::replace(pair.begin(), pair.end(), '+', ' ');
    const std::size_t equals = pair.find('=');
    if (!pair.empty()) {
      query.emplace(percent_decoded(pair.substr(0, equals)),
                    equals == pair.npos ? "" : percent_decoded(pair.substr(equals + 1)));
    }
    at = end;
  }
  return query;
}

}  // namespace writgate::http
