#pragma once

#include "agent.hpp"
#include "issuer.hpp"

namespace writgate::serve {

// The doors that `serve` has over HTTP.
class Web {
 public:
  // `issuer` is null without "users". `url` is the origin that clients use.
  Web(Host& host, Issuer* issuer, std::map<std::string, Agent*> agents_by_client, http::Url url,
      std::function<std::string()> more_metrics);

  [[nodiscard]] http::Response answer(const http::Request& request) const;

 private:
  [[nodiscard]] http::Response route(const http::Request& request) const;
  [[nodiscard]] bool is_own(const std::optional<http::Url>& url) const;
  [[nodiscard]] std::shared_ptr<const Bearer> bearer_of(const http::Request& request) const;
  [[nodiscard]] http::Response challenge(const std::string& code, std::string_view cause) const;
  [[nodiscard]] http::Response agent_door(const http::Request& request) const;
  [[nodiscard]] http::Response mcp_door(const http::Request& request) const;
  [[nodiscard]] http::Response metadata() const;
  [[nodiscard]] http::Response readiness() const;
  [[nodiscard]] http::Response metrics() const;

  Host& host_;
  Issuer* issuer_;
  std::map<std::string, Agent*> agents_;
  http::Url url_;
  std::function<std::string()> more_metrics_;
};

}  // namespace writgate::serve
