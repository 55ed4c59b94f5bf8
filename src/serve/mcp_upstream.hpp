#pragma once

#include "mcp_transport.hpp"

namespace writgate::serve::mcp {

// An MCP server of any revision. It is connected to when first needed, and again if that is lost.
class ServerUpstream final : public Upstream {
 public:
  ServerUpstream(std::string name, const UpstreamSettings& settings, const Secrets& secrets)
      : Upstream(settings, secrets), name_(std::move(name)) {}

  void warm_up() override;
  // Its own definitions of its tools, which no model is shown. Throws if it cannot be asked.
  std::vector<Tree> tools();

 private:
  class Session;

  Reply send(const Outgoing& call, const CallContext& context, http::Deadline deadline) override;
  std::shared_ptr<Session> session(http::Deadline deadline);

  std::string name_;
  std::timed_mutex connecting_;
  std::shared_ptr<Session> session_;
};

}  // namespace writgate::serve::mcp
