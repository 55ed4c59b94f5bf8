#include "mcp_upstream.hpp"

#include <fmt/format.h>

#include "mcp.hpp"
#include "text.hpp"

namespace writgate::serve::mcp {
namespace {

// How long an older server's silence on `server/discover` is waited out. It includes its start.
constexpr std::chrono::seconds kProbeTime{5};
// A command may have to be downloaded or compiled before it answers.
constexpr std::chrono::seconds kStartTime{30};
constexpr std::size_t kMaxTools = 10'000;

int error_code(const Delivery& delivery) {
  if (!delivery.response) return 0;
  const double code = number_of((*delivery.response)["error"]["code"]).value_or(0);
  return code > -1e9 && code < 1e9 ? static_cast<int>(code) : 0;
}

bool has_result(const Delivery& delivery) {
  return delivery.response && (*delivery.response)["result"].exists();
}

std::string cause_of(const Delivery& delivery) {
  if (!delivery.response) return delivery.problem;
  return fmt::format("it answered with the error {}", error_code(delivery));
}

std::string error_result(std::string_view text) {
  return Members().json("content", '[' + text_block(text) + ']').json("isError", "true").str();
}

// The arguments that a tool wants repeated in headers: each header, and its argument's pointer.
void find_mirrored(const Tree& schema, const std::string& pointer, http::Fields& found) {
  for (const Tree& property : schema["properties"].items) {
    std::string step = property.name;
    replace_all(step, "~", "~0");
    replace_all(step, "/", "~1");
    if (const std::string& name = property["x-mcp-header"].scalar; http::is_header_name(name)) {
      found["Mcp-Param-" + name] = pointer + '/' + step;
    }
    find_mirrored(property, pointer + '/' + step, found);
  }
}

Reply reply_for(const Delivery& delivery, bool errors_change_nothing) {
  if (!delivery.sent) return not_reached(delivery.problem);
  const Reply::End after_error = errors_change_nothing ? Reply::failed : Reply::done;
  const int code = error_code(delivery);
  if (delivery.status >= 300 || code != 0) {
    Reply reply{.problem = cause_of(delivery)};
    if (delivery.status >= 300) {
      reply.end = end_for_status(delivery.status);
    } else if (code == kParseError || code == kInvalidRequest || code == kMethodNotFound) {
      reply.end = Reply::failed;
    } else if (code == kInvalidParams) {
      reply.end = after_error;  // some servers also say so of a tool's own output
    }
    reply.result = error_result(code != 0 ? (*delivery.response)["error"]["message"].text()
                                          : fmt::format("HTTP {}", delivery.status));
    return reply;
  }
  if (!delivery.response) return {.problem = delivery.problem};
  const Node result = (*delivery.response)["result"];
  if (!is_object(result) ||
      (result["resultType"].exists() && result["resultType"].text() != "complete")) {
    return {.problem = "it gave no final result"};
  }
  Members kept;
  kept.json("content", is_array(result["content"]) ? result["content"].json() : "[]");
  if (result["structuredContent"].exists()) {
    kept.json("structuredContent", result["structuredContent"].json());
  }
  if (!result["isError"].is_true()) return {Reply::done, kept.str()};
  return {after_error, kept.json("isError", "true").str(), "the tool reported an error"};
}

}  // namespace

class ServerUpstream::Session {
 public:
  Session(std::unique_ptr<Transport> transport, bool over_http, http::Deadline deadline)
      : transport_(std::move(transport)) {
    if (!discover(over_http ? deadline : std::min(deadline, http::Clock::now() + kProbeTime))) {
      initialize(deadline);
    }
    if (!over_http || !is_current()) return;
    for (const Tree& tool : tools(deadline)) {
      find_mirrored(tool["inputSchema"], "", mirrored_[tool["name"].scalar]);
    }
  }

  [[nodiscard]] bool is_open() const { return open_ && transport_->is_open(); }

  std::vector<Tree> tools(http::Deadline deadline) {
    std::vector<Tree> found;
    for (Members page; found.size() <= kMaxTools && http::Clock::now() < deadline;) {
      const Delivery delivery = ask("tools/list", page, {}, {}, deadline);
      if (!has_result(delivery)) throw std::runtime_error(cause_of(delivery));
      const Node result = (*delivery.response)["result"];
      for (const Node& tool : result["tools"]) found.push_back(Tree::from_json(tool));
      if (!is_text(result["nextCursor"])) return found;
      page = Members().json("cursor", result["nextCursor"].json());
    }
    throw std::runtime_error("its list of tools does not end");
  }

  Delivery call(const Outgoing& call, const CallContext& context, http::Deadline deadline) {
    Members meta;
    http::Fields headers;
    if (!context.idempotency_key.empty()) {
      meta.text("writgate/idempotency-key", headers["Idempotency-Key"] = context.idempotency_key);
    }
    if (!context.traceparent.empty()) {
      meta.text("traceparent", headers["traceparent"] = context.traceparent);
    }
    if (is_current()) headers["Mcp-Name"] = to_header(call.tool);
    if (const auto wanted = mirrored_.find(call.tool);
        wanted != mirrored_.end() && !wanted->second.empty()) {
      const Doc arguments = Doc::parse(call.arguments);
      for (const auto& [header, pointer] : wanted->second) {
        const Node value = arguments.at(pointer);
        if (value.exists() && value.json() != "null") headers[header] = to_header(value.text());
      }
    }
    Delivery delivery =
        ask("tools/call", Members().text("name", call.tool).json("arguments", call.arguments), meta,
            std::move(headers), deadline);
    // The server has forgotten the session or has been replaced, and ran nothing.
    if (delivery.status == 400 || (delivery.status == 404 && !id_.empty())) open_ = false;
    return delivery;
  }

 private:
  [[nodiscard]] bool is_current() const { return version_ == kVersion; }

  bool discover(http::Deadline deadline) {
    version_ = kVersion;
    const Delivery delivery = ask("server/discover", {}, {}, {}, deadline);
    if (!delivery.sent) throw std::runtime_error(delivery.problem);
    if (!delivery.response) return false;
    for (const Node& version : (*delivery.response)["result"]["supportedVersions"]) {
      if (version.text() == kVersion) return true;
    }
    return false;
  }

  void initialize(http::Deadline deadline) {
    version_.clear();
    const Delivery delivery = ask("initialize",
                                  Members()
                                      .text("protocolVersion", kOlderVersions[0])
                                      .json("capabilities", "{}")
                                      .json("clientInfo", implementation()),
                                  {}, {}, deadline);
    if (!has_result(delivery)) {
      // It was only slow to start, and has no older revision.
      if (delivery.response && discover(deadline)) return;
      throw std::runtime_error(cause_of(delivery));
    }
    version_ = (*delivery.response)["result"]["protocolVersion"].text();
    if (!is_older_version(version_)) {
      throw std::runtime_error("it speaks the unknown MCP revision " + inert_text(version_));
    }
    id_ = delivery.session;
    transport_->send(R"({"jsonrpc":"2.0","method":"notifications/initialized"})", 0,
                     with_session({}), deadline);
  }

  [[nodiscard]] http::Fields with_session(http::Fields headers) const {
    if (!version_.empty()) headers["Mcp-Protocol-Version"] = version_;
    if (!id_.empty()) headers["Mcp-Session-Id"] = id_;
    return headers;
  }

  Delivery ask(std::string_view method, Members params, Members meta, http::Fields headers,
               http::Deadline deadline) {
    if (is_current()) {
      meta.text(kVersionKey, kVersion).json(kCapabilitiesKey, "{}");
      meta.json("io.modelcontextprotocol/clientInfo", implementation());
      headers["Mcp-Method"] = method;
    }
    if (const std::string json = meta.str(); json != "{}") params.json("_meta", json);
    const std::uint64_t id = ++last_id_;
    Members message;
    message.text("jsonrpc", "2.0").json("id", std::to_string(id));
    message.text("method", method).json("params", params.str());
    return transport_->send(message.str(), id, with_session(std::move(headers)), deadline);
  }

  std::unique_ptr<Transport> transport_;
  std::string version_;
  std::string id_;
  std::map<std::string, http::Fields> mirrored_;  // by tool
  std::atomic<std::uint64_t> last_id_ = 0;
  std::atomic<bool> open_ = true;
};

std::shared_ptr<ServerUpstream::Session> ServerUpstream::session(http::Deadline deadline) {
  const std::unique_lock lock(connecting_, deadline - http::Clock::now());
  if (!lock) throw std::runtime_error("it is still starting");
  if (!session_ || !session_->is_open()) {
    session_.reset();
    const bool over_http = settings_.kind == UpstreamSettings::mcp_http;
    session_ = std::make_shared<Session>(
        over_http ? open_url(settings_) : start_command(name_, settings_, secrets_), over_http,
        deadline);
  }
  return session_;
}

void ServerUpstream::warm_up() { session(http::Clock::now() + kStartTime); }

std::vector<Tree> ServerUpstream::tools() {
  const http::Deadline deadline = http::Clock::now() + 2 * kStartTime;
  return session(deadline)->tools(deadline);
}

Reply ServerUpstream::send(const Outgoing& call, const CallContext& context,
                           http::Deadline deadline) {
  for (bool is_last = false;; is_last = true) {
    std::shared_ptr<Session> current;
    try {
      current = session(deadline);
    } catch (const std::exception& problem) {
      return not_reached(problem.what());
    }
    const Delivery delivery = current->call(call, context, deadline);
    const bool was_turned_away = !delivery.sent || delivery.status == 404;
    if (is_last || !was_turned_away || current->is_open()) {
      return reply_for(delivery, call.errors_change_nothing);
    }
  }
}

}  // namespace writgate::serve::mcp
