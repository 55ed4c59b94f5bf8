#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "../http/url.hpp"
#include "target.hpp"

// The settings file of `writgate serve`. docs/serve.md describes each key.
namespace writgate::serve {

// The secrets that the settings named, so that none is passed on if an upstream repeats it.
class Secrets {
 public:
  void add(const std::string& secret);
  // Takes plain text, or canonical JSON.
  [[nodiscard]] std::string hidden_in(std::string text) const;

 private:
  std::set<std::string, std::greater<>> spellings_;  // one that starts another comes after it
};

// Where HTTP requests go.
struct Endpoint {
  http::Url url;
  std::string authorities;  // a PEM file to trust in place of the system's
};

struct UpstreamSettings {
  enum Kind { rest, mcp_http, mcp_command };

  Kind kind = rest;
  Endpoint endpoint;
  http::Fields headers;
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  std::string folder;  // where the command runs
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  int max_calls = 64;
};

struct Route {
  Target call;
  std::map<std::string, Target> facts;
};

struct UserSettings {
  std::string issuer;
  std::string audience;
  std::string keys_file;
  std::optional<http::Url> keys_url;
  std::string authorities;
  // JSON Pointers into a token's claims.
  std::string id = "/sub";
  std::string roles = "/roles";
  std::string tenant;
  std::vector<std::string> scopes;
  std::optional<Target> lookup;
  std::string lookup_roles = "/roles";  // into the lookup's answer
};

struct AgentSettings {
  std::string client;
  std::string key;
  Place place;
};

struct NoticeSettings {
  Endpoint endpoint;
  std::string key;
  std::set<std::string> events;
};

struct Settings {
  // Reads the secrets that it names as well. Throws WRITGATE_INVALID, with the line of a mistake.
  static Settings load(const std::string& file);
  // Throws Mistake.
  static Settings read(const Tree& tree, const std::string& folder);

  std::string file;
  std::string gate;
  std::string state;
  std::optional<http::Address> listen;
  std::optional<http::Url> url;
  std::string console;  // its origin, or ""
  std::optional<UserSettings> users;
  std::map<std::string, AgentSettings, std::less<>> agents;
  std::map<std::string, UpstreamSettings> upstreams;
  std::map<std::string, Route, std::less<>> routes;
  std::vector<NoticeSettings> notify;
  Secrets secrets;
};

// The console's page for a request, or "" if there is no console.
inline std::string link_to(const Settings& settings, std::string_view request) {
  return settings.console.empty() ? "" : settings.console + "/requests/" + std::string(request);
}

}  // namespace writgate::serve
