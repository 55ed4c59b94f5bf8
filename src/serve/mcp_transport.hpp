#pragma once

#include <memory>

#include "upstream.hpp"

namespace writgate::serve::mcp {

// What came back for one JSON-RPC message.
struct Delivery {
  std::optional<Doc> response;
  bool sent = true;  // false if the server certainly never saw it
  int status = 0;    // over HTTP
  std::string session;
  std::string problem;  // when there is no response
};

// The way to one MCP server. Any number of threads may use it.
class Transport {
 public:
  virtual ~Transport() = default;
  // Waits for the response with this id, or for none if the id is 0.
  virtual Delivery send(const std::string& message, std::uint64_t id, const http::Fields& headers,
                        http::Deadline deadline) = 0;
  [[nodiscard]] virtual bool is_open() const { return true; }
};

// Each throws if it cannot even start.
std::unique_ptr<Transport> start_command(const std::string& name, const UpstreamSettings& settings,
                                         const Secrets& secrets);
std::unique_ptr<Transport> open_url(const UpstreamSettings& settings);

}  // namespace writgate::serve::mcp
