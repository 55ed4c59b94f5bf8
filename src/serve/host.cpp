#include "host.hpp"

#include <fmt/format.h>

#include <thread>

#include "mcp_upstream.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace {

constexpr int kCompletionTries = 6;

// A tool's answer as a fact: its structured content, or else its text, as JSON if it is that.
std::string value_in(const Node& result) {
  if (result["structuredContent"].exists()) return std::string(result["structuredContent"].json());
  std::string text;
  for (const Node& block : result["content"]) text += block["text"].text();
  return parse_json(text) ? text : json_text(text);
}

// The gate keeps no result of a read, so its outcome is made here.
Outcome finish_read(const Decision& decision, const Reply& reply) {
  if (reply.end == Reply::unknown) throw NothingRan("The service did not answer the read.", 502);
  Members outcome;
  outcome.copy(decision, {"args", "deadline"});
  outcome.text("state", reply.end == Reply::done ? "done" : "failed");
  try {
    return Outcome::parse(Members(outcome).json("result", reply.result).str());
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    return Outcome::parse(outcome.text("result", "The answer was too large to keep.").str());
  }
}

}  // namespace

std::string Caller::json() const {
  Members members;
  if (user != nullptr) {
    members.text("id", user->id).json("roles", json_list(user->roles));
    if (user->tenant) members.text("tenant", *user->tenant);
  }
  return members.text("traceparent", traceparent).str();
}

Outcome doubt_about(std::string_view request) {
  Doc outcome = Doc::parse(R"({"outcome": "in_doubt", "reasons": [{"code": "upstream",
      "message": "The write was sent, and the service did not say how it ended."}]})");
  outcome.set("/request", request);
  return Outcome::parse(outcome.json());
}

Host::Host(Gate& gate, const Settings& settings) : gate_(gate), settings_(settings) {
  for (const auto& [name, upstream] : settings.upstreams) {
    upstreams_[name] =
        upstream.kind == UpstreamSettings::rest
            ? make_rest_upstream(upstream, settings.secrets)
            : std::make_unique<mcp::ServerUpstream>(name, upstream, settings.secrets);
  }
}

Outcome Host::submit(std::string_view envelope, const Caller& caller) {
  return carry_out(gate_.verify(envelope, caller.json()));
}

Outcome Host::resume(std::string_view request, const Caller& caller) {
  return carry_out(gate_.resume(request, caller.json()));
}

Upstream::Turn Host::turn_at(const std::string& upstream) {
  auto turn = upstreams_.at(upstream)->take_turn();
  if (!turn) throw NothingRan("The service has too many calls under way.");
  return std::move(*turn);
}

std::optional<std::string> Host::fetch(const Target& target, const Node& request,
                                       std::string_view traceparent) {
  const Outgoing call = build_call(target, request);
  Reply reply = turn_at(target.upstream).call(call, {.traceparent = traceparent});
  if (reply.not_found) return std::nullopt;
  if (reply.end != Reply::done || !reply.problem.empty()) {
    report(fmt::format("{}: a look-up failed: {}", target.upstream, reply.problem));
    throw NothingRan("What the decision needs could not be looked up.");
  }
  return target.is_tool() ? value_in(Doc::parse(reply.result)) : std::move(reply.result);
}

Outcome Host::carry_out(Verification verification) {
  if (!verification.request) return std::move(*verification.outcome);
  const Request& request = *verification.request;
  const auto found = settings_.routes.find(request.capability());
  if (found == settings_.routes.end()) throw NothingRan("This capability is not served here.", 404);
  const Route& route = found->second;
  const std::string_view traceparent = Node(request)["traceparent"].text();

  // Whatever can stop the call comes before the decision, while the request is still untouched.
  Outgoing call;
  Members facts;
  try {
    call = build_call(route.call, request);
    for (const auto& [name, target] : route.facts) {
      if (Node(request)["again"].is_true()) break;  // its first attempt may have deleted them
      const auto fact = fetch(target, request, traceparent);
      if (!fact) return gate_.refuse(request, fmt::format("There is no such {}.", name));
      facts.json(name, *fact);
    }
  } catch (const Unsendable& problem) {
    return gate_.refuse(request, problem.what());
  }
  std::optional turn = turn_at(route.call.upstream);

  Decision decision = gate_.decide(request, facts.str());
  if (!decision.execute()) return decision;
  const std::string name = decision.request();
  const bool is_write = request.effect() == Effect::write;
  try {
    // A write that is handed out again has the arguments of its first attempt.
    if (const std::string args = decision.args().json(); args != request.args().json()) {
      call = build_call(route.call, Doc::parse(request.json()).set_json("/args", args));
    }
    const Reply reply = turn->call(call, {is_write ? std::string_view(name) : "", traceparent});
    turn.reset();
    if (reply.end == Reply::unknown || (reply.end == Reply::failed && is_write)) {
      report(fmt::format("{}: {}: {}", route.call.upstream, name, reply.problem));
    }
    return is_write ? finish_write(name, reply) : finish_read(decision, reply);
  } catch (const std::exception& problem) {
    if (!is_write) throw;
    report(fmt::format("the end of {} could not be recorded: {}", name, problem.what()));
    return doubt_about(name);
  }
}

Outcome Host::finish_write(std::string_view request, const Reply& reply) {
  if (reply.end == Reply::unknown) return doubt_about(request);
  // If it was handed out before, the gate keeps it in doubt although this attempt failed.
  const std::int32_t state = reply.end == Reply::done ? WRITGATE_DONE : WRITGATE_FAILED;
  std::string result = reply.result;
  for (int tries = 1;; ++tries) {
    try {
      return gate_.complete(request, state, std::string_view(result));
    } catch (const Error& error) {
      if (tries == kCompletionTries || error.status() == WRITGATE_REFUSED) throw;
      if (error.status() == WRITGATE_INVALID) {
        result = json_text("The answer was too large to keep.");
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(50 << tries));
      }
    }
  }
}

}  // namespace writgate::serve
