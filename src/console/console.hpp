#pragma once

#include <functional>
#include <string>
#include <writgate/writgate.hpp>

namespace writgate::console {

constexpr int kDefaultPort = 7420;

std::string loopback_origin(int port);

struct Settings {
  std::string listen;  // "HOST:PORT", where port 0 takes any free one; empty for the default
  std::string origin;  // what people's browsers open; empty for the loopback origin
};

// Serves until SIGINT or SIGTERM. Once it listens, it tells `ready` its origin and address.
void serve(Gate& gate, const Settings& settings,
           const std::function<void(const std::string& origin, const std::string& address)>& ready);

}  // namespace writgate::console
