#include "mcp_server.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "bytes.hpp"
#include "mcp.hpp"
#include "tool_result.hpp"

namespace writgate::serve::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kTakesLinks = "links-";  // starts the session of a client that does

// A JSON-RPC error.
struct Refusal {
  int code;
  std::string message;
  int status = 200;
  std::string data;
};

std::string time_now() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(std::time(nullptr)));
}

class Exchange {
 public:
  Exchange(Host& host, Agent& agent, const Incoming& incoming, const Node& message)
      : host_(host),
        agent_(agent),
        incoming_(incoming),
        method_(message["method"].text()),
        params_(message["params"]),
        meta_(params_["_meta"]),
        caller_{.user = &incoming.user,
                .traceparent = is_text(meta_["traceparent"]) ? meta_["traceparent"].text()
                                                             : header("traceparent"),
                .client = incoming.client} {}

  // Throws Refusal.
  std::string result() {
    check_version();
    take_writ();
    if (method_ == "tools/call") return call_tool();
    if (method_ == "tools/list") return list_tools();
    if (is_current_) {
      if (method_ == "server/discover") return discover();
      if (method_ == "tasks/get" || method_ == "tasks/update" || method_ == "tasks/cancel") {
        return about_task();
      }
    } else {
      if (method_ == "initialize") return initialize();
      if (method_ == "ping") return "{}";
    }
    throw Refusal{kMethodNotFound, "Method not found", is_current_ ? 404 : 200};
  }

  std::string session;

 private:
  [[nodiscard]] std::string_view header(std::string_view name) const {
    return incoming_.headers != nullptr ? http::field(*incoming_.headers, name) : "";
  }

  void check_header(const char* name, std::string_view value, bool may_be_encoded = false) const {
    if (incoming_.headers == nullptr) return;
    const std::string_view given = header(name);
    if (given.empty() || (may_be_encoded ? from_header(given) != value : given != value)) {
      throw Refusal{kHeaderMismatch,
                    fmt::format("The header {} is missing, or does not match the body.", name),
                    400};
    }
  }

  void check_version() {
    const Node claimed = meta_[kVersionKey];
    const std::string_view version =
        claimed.exists() ? claimed.text() : header("mcp-protocol-version");
    if (claimed.exists()) {
      check_header("mcp-protocol-version", version);
    } else if (method_ != "server/discover" && (version.empty() || is_older_version(version))) {
      return;
    }
    if (!version.empty() && version != kVersion) {
      const std::string supported =
          json_list({std::string(kVersion), std::string(kOlderVersions[0])});
      throw Refusal{kUnsupportedVersion, "Unsupported protocol version", 400,
                    Members().json("supported", supported).text("requested", version).str()};
    }
    if (!claimed.exists() || !is_object(meta_[kCapabilitiesKey])) {
      throw Refusal{kInvalidParams,
                    fmt::format("_meta must have {} and {}.", kVersionKey, kCapabilitiesKey), 400};
    }
    is_current_ = true;
    check_header("mcp-method", method_);
    if (method_ == "tools/call") check_header("mcp-name", params_["name"].text(), true);
  }

  // What the operator or the transport gives comes first. A message, which a model may have had a
  // hand in, can only repeat it.
  void take_writ() {
    const auto read = [](std::string_view text, std::string_view source) {
      try {
        return Writ(text, source);
      } catch (const Error& error) {
        if (error.status() != WRITGATE_INVALID) throw;
        throw Refusal{kInvalidParams, fmt::format("{}. Nothing ran.", error.what())};
      }
    };
    caller_.writ = incoming_.writ;
    if (incoming_.headers != nullptr && incoming_.headers->contains("writgate-writ")) {
      caller_.writ = &writ_.emplace(read(header("writgate-writ"), "The header Writgate-Writ"));
    }
    const Node in_message = meta_["writgate/writ"];
    if (!in_message.exists()) return;
    if (!is_text(in_message)) {
      throw Refusal{kInvalidParams, "writgate/writ in _meta must be a string. Nothing ran."};
    }
    Writ named = read(in_message.text(), "writgate/writ in _meta");
    if (caller_.writ == nullptr) {
      caller_.writ = &writ_.emplace(std::move(named));
    } else if (named.text() != caller_.writ->text()) {
      throw Refusal{
          kInvalidParams,
          fmt::format("writgate/writ in _meta cannot replace the writ of {}. Nothing ran.",
                      writ_ ? "the header Writgate-Writ" : "--writ")};
    }
  }

  [[nodiscard]] std::string complete(Members members) const {
    return (is_current_ ? members.text("resultType", "complete") : members).str();
  }

  // A policy can change at any moment, and each agent has its own tools.
  [[nodiscard]] std::string not_to_cache(Members members) const {
    if (is_current_) members.json("ttlMs", "0").text("cacheScope", "private");
    return complete(std::move(members));
  }

  [[nodiscard]] std::string discover() const {
    const std::string extensions = Members().json(kTasksKey, "{}").str();
    return not_to_cache(
        Members()
            .json("supportedVersions",
                  json_list({std::string(kVersion), std::string(kOlderVersions[0])}))
            .json("capabilities",
                  Members().json("tools", "{}").json("extensions", extensions).str())
            .json("_meta",
                  Members().json("io.modelcontextprotocol/serverInfo", implementation()).str()));
  }

  std::string initialize() {
    const std::string_view wanted = params_["protocolVersion"].text();
    session = is_object(params_["capabilities"]["elicitation"]["url"]) ? kTakesLinks : "";
    session += random_id();
    return Members()
        .text("protocolVersion", is_older_version(wanted) ? wanted : kOlderVersions[0])
        .json("capabilities", R"({"tools":{}})")
        .json("serverInfo", implementation())
        .str();
  }

  [[nodiscard]] std::string list_tools() const {
    if (is_text(params_["cursor"])) throw Refusal{kInvalidParams, "There is no such cursor."};
    const Doc catalog = Doc::parse(Agent::catalog(host_, agent_.name(), true));
    std::string tools;
    for (const Node& tool : catalog["tools"]) {
      if (!caller_.may_use(tool["name"].text())) continue;
      const bool is_read = tool["effect"].text() == "read";
      const Doc shown = shown_to_a_model(tool);
      tools += tools.empty() ? "" : ",";
      tools += Members()
                   .json("name", shown["name"].json())
                   .json("description", tool["description"].json())
                   .json("inputSchema", shown["parameters"].json())
                   .json("annotations", fmt::format(R"({{"readOnlyHint":{}}})", is_read))
                   .str();
    }
    return not_to_cache(Members().json("tools", '[' + tools + ']'));
  }

  std::string call_tool() {
    const Doc nothing;
    const std::string tool = text_of(params_["name"]);
    const std::string_view given = params_["arguments"].json();
    const Node args = given.empty() || given == "null" ? Node(nothing) : params_["arguments"];
    if (!is_text(params_["name"]) || !is_object(args)) {
      throw Refusal{kInvalidParams, "A call has a tool's name, and its arguments in an object."};
    }
    const bool goes_on = is_current_ && is_text(params_["requestState"]);
    std::string capability;
    std::optional<Progress> progress;
    try {
      capability = agent_.capability_of(tool);
      const Node id = meta_["writgate/id"];
      progress = goes_on ? agent_.follow(caller_, text_of(params_["requestState"]), 5s)
                         : agent_.call(caller_, capability, args,
                                       id.exists() ? id.text() : header("idempotency-key"));
    } catch (const std::exception& problem) {
      return complete(tool_error(for_the_agent(problem).what()));
    }
    if (!progress || progress->capability != capability) {
      throw Refusal{kInvalidParams, goes_on ? "The requestState is not of this call."
                                            : "Unknown tool: " + inert_text(tool.substr(0, 128))};
    }
    if (progress->waits() && takes_tasks()) return task(*progress).text("resultType", "task").str();
    // A person is sent to the console once. After that, the model is told in words.
    if (progress->outcome.kind() == Kind::needs_approval && !progress->is_repeat && takes_links()) {
      return send_to_console(*progress);
    }
    if (goes_on) progress->is_repeat = false;
    return complete(tool_result(*progress, host_.settings(), !is_current_));
  }

  [[nodiscard]] bool takes_tasks() const {
    return is_current_ && is_object(meta_[kCapabilitiesKey]["extensions"][kTasksKey]);
  }

  [[nodiscard]] bool takes_links() const {
    if (host_.settings().console.empty()) return false;
    return is_current_ ? is_object(meta_[kCapabilitiesKey]["elicitation"]["url"])
                       : incoming_.session.starts_with(kTakesLinks);
  }

  [[nodiscard]] std::string send_to_console(const Progress& progress) const {
    const std::string request = progress.outcome.request();
    Members link;
    link.text("mode", "url").text("url", link_to(host_.settings(), request));
    link.text("message", fmt::format("{} waits for a person's approval.", progress.capability));
    if (!is_current_) {
      const std::string links = '[' + link.text("elicitationId", request).str() + ']';
      throw Refusal{kUrlElicitationRequired, describe(progress, host_.settings()), 200,
                    Members().json("elicitations", links).str()};
    }
    const std::string ask =
        Members().text("method", "elicitation/create").json("params", link.str()).str();
    return Members()
        .text("resultType", "input_required")
        .json("inputRequests", Members().json("approval", ask).str())
        .text("requestState", request)
        .str();
  }

  // A task is a request of the gate, so it outlives this process, and any replica knows it.
  [[nodiscard]] Members task(const Progress& progress) const {
    const bool has_ended = !progress.waits() && progress.outcome.kind() != Kind::busy;
    const std::string since = progress.since.empty() ? time_now() : progress.since;
    Members members;
    members.text("taskId", progress.outcome.request());
    const char* ended = progress.is_cancelled() ? "cancelled" : "completed";
    members.text("status", has_ended ? ended : "working");
    members.text("createdAt", since).text("lastUpdatedAt", since);
    members.json("ttlMs", "null").json("pollIntervalMs", "2000");
    if (progress.is_cancelled()) return members;
    if (!has_ended) return members.text("statusMessage", describe(progress, host_.settings()));
    return members.json("result", complete(tool_result(progress, host_.settings(), false)));
  }

  std::string about_task() {
    if (!takes_tasks()) {
      const std::string needed =
          Members().json("extensions", Members().json(kTasksKey, "{}").str()).str();
      throw Refusal{kMissingCapability, "Missing required client capability", 400,
                    Members().json("requiredCapabilities", needed).str()};
    }
    const std::string request = text_of(params_["taskId"]);
    check_header("mcp-name", request, true);
    // Only asking how a task stands may take it further.
    auto progress = method_ == "tasks/get" ? agent_.follow(caller_, request, 0s)
                                           : agent_.look_at(caller_, request);
    if (!progress) throw Refusal{kInvalidParams, "There is no such task."};
    progress->is_repeat = false;
    if (method_ == "tasks/cancel" && progress->waits()) agent_.cancel(request);
    return complete(method_ == "tasks/get" ? task(*progress) : Members());
  }

  Host& host_;
  Agent& agent_;
  const Incoming& incoming_;
  const std::string_view method_;
  const Node params_;
  const Node meta_;
  std::optional<Writ> writ_;  // one that came with this message
  Caller caller_;
  bool is_current_ = false;
};

}  // namespace

NothingRan for_the_agent(const std::exception& problem) {
  if (const auto* known = dynamic_cast<const NothingRan*>(&problem)) return *known;
  report(problem.what());
  // Such as facts that break their schema, which no retry mends.
  const auto* error = dynamic_cast<const Error*>(&problem);
  const bool is_lasting = error != nullptr && error->status() == WRITGATE_INVALID;
  return NothingRan("The gate could not decide, and its operator can see why.",
                    is_lasting ? 500 : 503);
}

Response answer(Host& host, Agent& agent, const Incoming& incoming) {
  const auto message = parse_json(trimmed(incoming.message));
  if (!message) return {400, error_message("", kParseError, "The message is not valid JSON.")};
  const Node id = (*message)["id"];
  const bool has_id = is_text(id) || number_of(id);
  const bool is_response = (*message)["result"].exists() || (*message)["error"].exists();
  if ((*message)["jsonrpc"].json() != R"("2.0")" || (id.exists() && !has_id) ||
      !(is_text((*message)["method"]) || is_response)) {
    return {400, error_message(has_id ? id.json() : "", kInvalidRequest,
                               "The message is not one JSON-RPC request.")};
  }
  if (!has_id || is_response) return {.status = 202};
  try {
    Exchange exchange(host, agent, incoming, *message);
    const std::string result = exchange.result();
    return {200, result_message(id.json(), result), exchange.session};
  } catch (const Refusal& refusal) {
    return {refusal.status, error_message(id.json(), refusal.code, refusal.message, refusal.data)};
  } catch (const std::exception& problem) {
    report(problem.what());
    return {200, error_message(id.json(), kInternalError,
                               "The gate could not answer, and its operator can see why.")};
  }
}

}  // namespace writgate::serve::mcp
