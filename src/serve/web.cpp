#include "web.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../http/stop.hpp"
#include "mcp_server.hpp"

namespace writgate::serve {
namespace {

constexpr std::string_view kMetadataPath = "/.well-known/oauth-protected-resource";

http::Response json_response(int status, std::string json) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

http::Response error_response(int status, std::string_view message) {
  return json_response(status, Members().text("error", message).str());
}

http::Response only(const char* methods) {
  http::Response response = error_response(405, fmt::format("This takes only {}.", methods));
  response.headers["Allow"] = methods;
  return response;
}

}  // namespace

Web::Web(Host& host, Issuer* issuer, std::map<std::string, Agent*> agents_by_client, http::Url url,
         std::function<std::string()> more_metrics)
    : host_(host),
      issuer_(issuer),
      agents_(std::move(agents_by_client)),
      url_(std::move(url)),
      more_metrics_(std::move(more_metrics)) {}

http::Response Web::answer(const http::Request& request) const {
  try {
    return route(request);
  } catch (const BadToken& refusal) {
    return challenge(refusal.code(), refusal.what());
  } catch (const std::exception& problem) {
    const NothingRan told = mcp::for_the_agent(problem);
    Members failure;
    failure.json("ran", "false").text("message", told.what());
    if (told.status() > 500) failure.json("retry_after", "1");
    return json_response(told.status(), failure.str());
  }
}

http::Response Web::route(const http::Request& request) const {
  const std::string_view path = request.path();
  // Load balancers' probes often name no host.
  if (request.method == "GET" || request.method == "HEAD") {
    if (path == "/healthz") return json_response(200, R"({"ok":true})");
    if (path == "/readyz") return readiness();
  }
  const std::string_view host = http::field(request.headers, "host");
  const auto named = http::Url::parse(fmt::format("{}://{}", url_.tls ? "https" : "http", host));
  if (!named) return error_response(400, "A request has one Host.");
  // On loopback, a web page could reach it through a name that was pointed here.
  const auto& listen = host_.settings().listen;
  if (listen && listen->is_loopback() && !named->address.is_loopback() &&
      named->address.host != url_.address.host) {
    return error_response(421, "This gate is at " + url_.origin());
  }
  if (const auto origin = request.headers.find("origin");
      origin != request.headers.end() && !is_own(http::Url::parse(origin->second))) {
    return error_response(403, "A page of another origin may not call this gate.");
  }

  if (path == "/mcp") return mcp_door(request);
  if (path == "/agent") return agent_door(request);
  const bool is_metadata = issuer_ != nullptr && path.starts_with(kMetadataPath) &&
                           (path == kMetadataPath || path.substr(kMetadataPath.size()) == "/mcp");
  if (!is_metadata && path != "/metrics") {
    return error_response(404, "There is nothing here. MCP clients use /mcp, and agents /agent.");
  }
  if (request.method != "GET" && request.method != "HEAD") return only("GET, HEAD");
  return is_metadata ? metadata() : metrics();
}

bool Web::is_own(const std::optional<http::Url>& url) const {
  if (!url) return false;
  return url->origin() == url_.origin() ||
         (url->address.is_loopback() && url_.address.is_loopback() && url->tls == url_.tls &&
          url->address.port == url_.address.port);
}

std::shared_ptr<const Bearer> Web::bearer_of(const http::Request& request) const {
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end()) return nullptr;
  if (issuer_ == nullptr) throw BadToken("This gate knows no issuer of tokens.");
  const std::string_view value = header->second;
  if (http::lower_case(value.substr(0, 7)) != "bearer ") {
    throw BadToken("Send the token as Authorization: Bearer TOKEN.");
  }
  return issuer_->check(trimmed(value.substr(7)));
}

http::Response Web::challenge(const std::string& code, std::string_view cause) const {
  std::vector<std::string> parts;
  if (!code.empty())
    parts.push_back(fmt::format(R"(error="{}", error_description="{}")", code, cause));
  if (const auto& users = host_.settings().users) {
    parts.push_back(fmt::format(R"(resource_metadata="{}{}/mcp")", url_.origin(), kMetadataPath));
    if (!users->scopes.empty()) {
      parts.push_back(fmt::format(R"(scope="{}")", fmt::join(users->scopes, " ")));
    }
  }
  http::Response response = json_response(code == "insufficient_scope" ? 403 : 401,
                                          Members()
                                              .text("error", code.empty() ? "unauthorized" : code)
                                              .text("error_description", cause)
                                              .str());
  response.headers["WWW-Authenticate"] = fmt::format("Bearer {}", fmt::join(parts, ", "));
  return response;
}

http::Response Web::agent_door(const http::Request& request) const {
  if (request.method != "GET" && request.method != "POST") return only("GET, POST");
  // Ignoring it would let the agent leave out a writ that a proxy meant to bind it.
  if (request.headers.contains("writgate-writ")) {
    throw NothingRan(
        "Writgate-Writ is for /mcp. An agent that signs puts its writ in the envelope.", 400);
  }
  const auto bearer = bearer_of(request);
  if (request.method == "GET") {
    const std::string agent(http::field(http::query_of(request.target), "agent"));
    if (agent.empty() || !is_utf8(agent)) return error_response(400, "Ask with ?agent=NAME.");
    return json_response(200, Agent::catalog(host_, agent, bearer != nullptr));
  }
  const Outcome outcome =
      host_.submit(request.body, {.user = bearer ? &bearer->user : nullptr,
                                  .traceparent = http::field(request.headers, "traceparent")});
  return json_response(outcome.http_status(), outcome.json());
}

http::Response Web::mcp_door(const http::Request& request) const {
  if (issuer_ == nullptr)
    return error_response(404, "MCP over HTTP needs \"users\" in the settings.");
  const auto bearer = bearer_of(request);
  if (!bearer) return challenge("", "This needs a bearer token.");
  const auto agent = agents_.find(bearer->client);
  if (agent == agents_.end()) return error_response(403, "The token's client is no agent here.");
  if (request.method != "POST") return only("POST");
  if (http::media_type(request.headers) != "application/json") {
    return error_response(415, "The body must be application/json.");
  }
  mcp::Response answer = mcp::answer(host_, *agent->second,
                                     {request.body, bearer->user, bearer->client, &request.headers,
                                      http::field(request.headers, "mcp-session-id")});
  if (answer.message.empty()) return {.status = answer.status};
  http::Response response = json_response(answer.status, std::move(answer.message));
  if (!answer.session.empty()) response.headers["Mcp-Session-Id"] = answer.session;
  return response;
}

// RFC 9728.
http::Response Web::metadata() const {
  Members members;
  members.text("resource", url_.origin() + "/mcp");
  if (const auto& users = host_.settings().users) {
    members.json("authorization_servers", json_list({users->issuer}));
    if (!users->scopes.empty()) members.json("scopes_supported", json_list(users->scopes));
  }
  return json_response(200, members.json("bearer_methods_supported", R"(["header"])").str());
}

http::Response Web::readiness() const {
  if (http::is_stopping()) return error_response(503, "It is stopping.");
  if (!host_.gate().call(writgate_gate_info).find("policy")) {
    return error_response(503, "No policy is active.");
  }
  if (issuer_ != nullptr && !issuer_->keep_fresh()) {
    return error_response(503, "The issuer's keys cannot be read.");
  }
  return json_response(200, R"({"ok":true})");
}

http::Response Web::metrics() const {
  std::string text = host_.gate().prometheus();
  text +=
      "# HELP writgate_upstream_calls_total Calls to upstreams, by how they ended.\n"
      "# TYPE writgate_upstream_calls_total counter\n";
  for (const auto& [name, upstream] : host_.upstreams()) {
    for (const auto& [end, label] :
         {std::pair(Reply::done, "done"), std::pair(Reply::failed, "failed"),
          std::pair(Reply::unknown, "unknown")}) {
      text += fmt::format("writgate_upstream_calls_total{{upstream=\"{}\",end=\"{}\"}} {}\n", name,
                          label, upstream->calls_that_ended(end));
    }
  }
  return {
      200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, text + more_metrics_()};
}

}  // namespace writgate::serve
