#include "console.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>

#include "site.hpp"

namespace writgate::console {
namespace {

struct ListenAddress {
  explicit ListenAddress(const std::string& text) {
    if (text.empty()) return;
    const std::size_t colon = text.rfind(':');
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + (colon + 1), end, port);
    if (colon == std::string::npos || colon == 0 || parsed.ptr != end || parsed.ec != std::errc()) {
      throw Error(WRITGATE_INVALID, "--listen takes HOST:PORT, such as 127.0.0.1:7420");
    }
    host = text.substr(0, colon);
    if (host == "localhost") host = "127.0.0.1";
  }

  [[nodiscard]] bool is_localhost() const { return host == "127.0.0.1" || host == "[::1]"; }

  std::string host = "127.0.0.1";
  std::uint16_t port = kDefaultPort;
};

std::string spelled_origin(Gate& gate, const std::string& origin) {
  return std::string(
      gate.call(writgate_gate_passkey_sign_in, Doc().set("/origin", origin))["origin"].text());
}

}  // namespace

std::string loopback_origin(int port) { return fmt::format("http://localhost:{}", port); }

void serve(Gate& gate, const Settings& settings,
           const std::function<void(const std::string&, const std::string&)>& ready) {
  const ListenAddress address(settings.listen);
  std::string origin = settings.origin.empty() ? "" : spelled_origin(gate, settings.origin);
  if (!address.is_localhost() && !origin.starts_with("https://")) {
    throw Error(WRITGATE_INVALID,
                "the console has no TLS of its own; to listen beyond 127.0.0.1, put it behind a "
                "TLS proxy and name that with --origin https://HOST");
  }
  HttpServer server(address.host, address.port);
  if (origin.empty()) origin = spelled_origin(gate, loopback_origin(server.port()));

  Services services(gate);
  const Site site(gate, origin, services);
  ready(origin, fmt::format("{}:{}", address.host, server.port()));
  server.run([&](const HttpRequest& request) { return site.answer(request); });
}

}  // namespace writgate::console
