// MCP's streamable HTTP, as a client.
#include <fmt/format.h>

#include "../http/client.hpp"
#include "mcp.hpp"
#include "mcp_transport.hpp"
#include "text.hpp"

namespace writgate::serve::mcp {
namespace {

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(const UpstreamSettings& settings)
      : settings_(settings),
        client_(settings.endpoint.url, settings.endpoint.authorities, kMaxAnswerSize) {}

  Delivery send(const std::string& message, std::uint64_t id, const http::Fields& headers,
                http::Deadline deadline) override {
    http::Request request{"POST", client_.url().target, headers, message};
    request.headers["Accept"] = "application/json, text/event-stream";
    request.headers["Content-Type"] = "application/json";
    request.headers.insert(settings_.headers.begin(), settings_.headers.end());
    request.headers.emplace("User-Agent", "writgate");

    Delivery delivery;
    const auto consider = [&](std::string_view text) {
      auto doc = parse_foreign_json(text);
      if (doc && (*doc)["id"].json() == std::to_string(id) && !(*doc)["method"].exists()) {
        delivery.response = std::move(doc);
      }
    };
    EventReader events;
    // A server may keep its stream open after the response.
    const auto read_events = [&](const http::Response& response) {
      if (http::media_type(response.headers) != "text/event-stream") return false;
      while (!delivery.response) {
        const auto data = events.next(response.body);
        if (!data) return false;
        consider(*data);
      }
      return true;
    };
    const http::Exchange exchange = client_.send(std::move(request), deadline, read_events);
    delivery.sent = exchange.end != http::Exchange::not_sent;
    delivery.problem = exchange.problem;
    if (exchange.end != http::Exchange::answered) return delivery;

    if (!read_events(exchange.response)) consider(exchange.response.body);
    delivery.status = exchange.response.status;
    delivery.session = http::field(exchange.response.headers, "mcp-session-id");
    delivery.problem = fmt::format("it answered HTTP {}, with no result", delivery.status);
    return delivery;
  }

 private:
  const UpstreamSettings& settings_;
  http::Client client_;
};

}  // namespace

std::unique_ptr<Transport> open_url(const UpstreamSettings& settings) {
  return std::make_unique<HttpTransport>(settings);
}

}  // namespace writgate::serve::mcp
