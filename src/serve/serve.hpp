#pragma once

#include <functional>
#include <optional>
#include <string>
#include <writgate/writgate.hpp>

// `writgate serve`: a gate in front of REST APIs and MCP servers.
namespace writgate::serve {

// The one client of standard input and output.
struct LocalClient {
  std::string agent;
  User user;
  std::optional<std::string> writ;  // a file, whose writ binds every call
};

struct Options {
  std::string settings;  // the file
  std::string gate;      // the folder, if the settings name none
  std::optional<LocalClient> stdio;
  bool only_check = false;
};

// Serves until SIGINT or SIGTERM. `ready` gets the address that it listens on and its URL, or ""
// for each. Throws writgate::Error if it cannot start.
void run(const Options& options,
         const std::function<void(const std::string& address, const std::string& url)>& ready);

}  // namespace writgate::serve
