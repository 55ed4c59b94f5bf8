#include "webauthn/origin.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::webauthn {
namespace {

constexpr std::size_t kMaxHostSize = 253;

// It does not quote the URL, which may hold a password.
[[noreturn]] void refuse_origin(std::string_view problem) {
  fail(Fault::invalid, "the origin {}", problem);
}

void check_host(std::string_view host) {
  const std::string_view last_label = host.substr(host.rfind('.') + 1);
  if (host.starts_with('[') ||
      (!last_label.empty() && last_label[0] >= '0' && last_label[0] <= '9')) {
    refuse_origin("needs a host name, since passkeys do not work on an IP address; use localhost");
  }
  if (last_label.empty() || host.size() > kMaxHostSize || host.starts_with('.') ||
      host.find("..") != std::string_view::npos ||
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string_view::npos) {
    refuse_origin("needs a host name in ASCII letters, digits, dashes and dots");
  }
}

std::uint16_t parse_port(std::string_view digits) {
  std::uint16_t port = 0;
  if (std::from_chars(digits.begin(), digits.end(), port).ptr != digits.end() || port == 0) {
    refuse_origin("needs a port from 1 to 65535");
  }
  return port;
}

}  // namespace

Origin Origin::parse(std::string_view url) {
  std::string lower(trim_saved_text(url));
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; });
  const bool secure = lower.starts_with("https://");
  if (!secure && !lower.starts_with("http://")) {
    refuse_origin("must start with https://, or be http://localhost:PORT");
  }
  const std::string_view scheme = secure ? "https://" : "http://";
  std::string_view authority = std::string_view(lower).substr(scheme.size());
  if (authority.ends_with('/')) authority.remove_suffix(1);
  if (authority.find_first_of("/?#@") != std::string_view::npos) {
    refuse_origin("is a scheme, a host and a port, with no path or user");
  }
  const std::string_view host = authority.substr(0, authority.find(':'));
  check_host(host);
  if (!secure && host != "localhost" && !host.ends_with(".localhost")) {
    refuse_origin("must use https, since browsers allow passkeys over http only on localhost");
  }
  Origin origin{fmt::format("{}{}", scheme, host), std::string(host)};
  if (host.size() < authority.size()) {
    const std::uint16_t port = parse_port(authority.substr(host.size() + 1));
    if (port != (secure ? 443 : 80)) origin.text += fmt::format(":{}", port);
  }
  return origin;
}

}  // namespace wg::webauthn
