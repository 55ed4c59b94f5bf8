#include "agent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "../http/stop.hpp"
#include "bytes.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 5s;

// Pauses that grow, until a deadline or a stop.
class Pauses {
 public:
  explicit Pauses(std::chrono::seconds patience) : end_(http::Clock::now() + patience) {}
  bool take_one() {
    if (http::Clock::now() >= end_ || http::is_stopping()) return false;
    std::this_thread::sleep_for(next_);
    next_ = std::min(next_ * 2, 250ms);
    return true;
  }

 private:
  http::Deadline end_;
  std::chrono::milliseconds next_ = 2ms;
};

bool will_clear(const Outcome& outcome) {
  return outcome.kind() == Kind::busy && outcome.retry_after();
}

// The request that a denial says this one repeats, or "".
std::string earlier_than(const Outcome& outcome) {
  const auto earlier = outcome.earlier();
  return earlier ? earlier->request : "";
}

}  // namespace

Agent::Agent(Host& host, std::string name, const std::string& key)
    : host_(host),
      name_(std::move(name)),
      key_(Key::open(key)),
      audience_(host.gate().call(writgate_gate_info)["audience"].string()) {
  const Doc jwk = key_.public_jwk();
  const Doc listed = host.gate().call(writgate_gate_key_list);
  for (const Node& one : listed["keys"]) {
    if (one["kid"].text() == jwk["kid"].text() && one["role"].text() == "agent" &&
        one["owner"].text() == name_) {
      return;
    }
  }
  throw Error(
      WRITGATE_INVALID,
      fmt::format("the gate does not know this key as the agent's; run `writgate key public "
                  "KEY | writgate key add - --agent {}`",
                  inert_text(name_)));
}

std::string Agent::catalog(Host& host, std::string_view agent, bool with_user) {
  const Doc whole = host.gate().call(writgate_gate_policy_catalog, Doc().set("/agent", agent));
  std::string served;
  for (const Node& tool : whole["tools"]) {
    if (!host.settings().routes.contains(tool["name"].text())) continue;
    if (with_user || tool["unattended"].is_true()) {
      served.append(served.empty() ? "" : ",").append(tool.json());
    }
  }
  return Members().copy(whole, {"tools"}).json("tools", '[' + served + ']').str();
}

std::shared_ptr<const Tools> Agent::tools(bool afresh) {
  if (const std::lock_guard lock(mutex_); tools_ && !afresh) return tools_;
  auto fresh = std::make_shared<const Tools>(
      host_.gate().call(writgate_gate_policy_catalog, Doc().set("/agent", name_)));
  const std::lock_guard lock(mutex_);
  return tools_ = fresh;
}

std::string Agent::capability_of(const std::string& tool) {
  std::shared_ptr<const Tools> known = tools(false);
  if (known->find(known->capability_of(tool)) == nullptr) known = tools(true);
  return known->capability_of(tool);
}

std::string Agent::sign(const Caller& caller, const Tools& known, const std::string& capability,
                        const Node& args, const std::string& id) const {
  const Tool* tool = known.find(capability);
  Members context;
  context.text("signed_by", "writgate serve");
  if (!caller.client.empty()) context.text("client", caller.client);
  Members claims;
  claims.text("iss", name_).text("aud", audience_).text("jti", id).text("policy", known.policy());
  claims.text("capability", capability).json("context", context.str());
  if (caller.writ != nullptr) claims.text("writ", caller.writ->text());
  if (tool == nullptr || !tool->unattended) claims.text("sub", caller.user->id);
  try {
    if (tool == nullptr) {
      claims.json("args", args.json()).text("resource", "unknown");
    } else {
      claims.copy(tool->to_sign(args, caller.user->id), {"name"});
    }
    return key_.sign_request(claims.str());
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    throw NothingRan(fmt::format("The call cannot be signed: {}.", error.what()), 400);
  }
}

std::optional<Outcome> Agent::submit(const Caller& caller, const std::string& capability,
                                     const Node& args, std::string_view id) {
  std::shared_ptr<const Tools> known = tools(false);
  const Tool* tool = known->find(capability);
  if (tool == nullptr) {
    // The gate denies it, so that the log shows the attempt.
    try {
      (void)host_.gate().verify(sign(caller, *known, capability, args, random_id()), caller.json());
    } catch (const NothingRan&) {
      // It is not even a capability's name.
    }
    return std::nullopt;
  }
  if (!host_.settings().routes.contains(capability)) return std::nullopt;

  // The gate keeps no result of a read, so each is new.
  const std::string own_id = id.empty() || tool->is_read
                                 ? random_id()
                                 : sha256_hex(json_list({caller.user->tenant.value_or(""),
                                                         caller.user->id, std::string(id)}));
  for (Pauses pauses(kPatience);;) {
    Outcome outcome = host_.submit(sign(caller, *known, capability, args, own_id), caller);
    const bool is_outdated = has_reason(outcome, Kind::rejected, "policy_changed");
    if (is_outdated) known = tools(true);
    if (!(is_outdated || will_clear(outcome)) || !pauses.take_one()) return outcome;
  }
}

std::optional<Progress> Agent::call(const Caller& caller, const std::string& capability,
                                    const Node& args, std::string_view id) {
  // MCP has no id that a retry keeps. So until a caller has been told how a request ended, the same
  // call again is that request.
  Members bookmark;
  bookmark.text("call", sha256_hex(json_list({name_, caller.user->tenant.value_or(""),
                                              caller.user->id, capability, std::string(id)})
                                       .append(args.json())));
  std::optional<Progress> progress;
  if (const Doc marked = host_.gate().call(writgate_gate_bookmark_find, bookmark.str());
      marked["request"].exists()) {
    const std::string earlier = text_of(marked["request"]);
    const bool doubted = marked["doubted"].is_true();
    progress = follow(caller, earlier, doubted ? 0s : kPatience);
    // The gate calls it running until its lease ends.
    if (progress && doubted && progress->outcome.kind() == Kind::busy) {
      progress->outcome = doubt_about(earlier);
    }
  }
  if (!progress) {
    auto outcome = submit(caller, capability, args, id);
    if (!outcome) return std::nullopt;
    if (const std::string earlier = earlier_than(*outcome); !earlier.empty()) {
      progress = follow(caller, earlier, kPatience);
    }
    if (!progress) {
      const bool is_repeat = outcome->kind() == Kind::replayed;
      progress = Progress{
          .outcome = std::move(*outcome), .capability = capability, .is_repeat = is_repeat};
    }
  }
  progress->args_differ = !progress->args.empty() && !has_same_args(caller, args, *progress);
  // A new request that another holds up has not been decided, so there is nothing to follow.
  const Kind kind = progress->outcome.kind();
  if (!progress->is_settled() && (progress->is_repeat || kind != Kind::busy)) {
    bookmark.text("request", progress->outcome.request());
    bookmark.json("doubted", kind == Kind::in_doubt ? "true" : "false");
    try {
      host_.gate().call(writgate_gate_bookmark_set, bookmark.str());
    } catch (const Error& error) {
      // The caller must still hear of a write that was sent.
      if (kind != Kind::in_doubt) throw;
      report(fmt::format("{} has no bookmark: {}", progress->outcome.request(), error.what()));
    }
  }
  return progress;
}

bool Agent::has_same_args(const Caller& caller, const Node& args, const Progress& earlier) {
  const std::shared_ptr<const Tools> known = tools(false);
  const Tool* tool = known->find(earlier.capability);
  try {
    const Doc converted = tool != nullptr ? tool->to_sign(args, caller.user->id) : Doc();
    const Node own = converted["args"];
    const Doc theirs = Doc::parse(earlier.args);
    // Theirs may have more, since they have their defaults.
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[own.name(i)].json() != theirs[own.name(i)].json()) return false;
    }
    return true;
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    return false;
  }
}

void Agent::cancel(const std::string& request) {
  const std::string named = Members().text("request", request).str();
  const Doc cancellation =
      Answer::from(writgate_key_sign_cancellation, key_.get(), named.data(), named.size());
  try {
    host_.gate().call(writgate_gate_cancel, cancellation);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_REFUSED) throw;
    const Progress now{Outcome(host_.gate().call(writgate_gate_status, named))};
    if (now.waits()) throw;
    return;
  }
  // The same call again is a new request.
  host_.gate().call(writgate_gate_bookmark_end,
                    Members().text("request", request).json("at_once", "true").str());
}

std::optional<Progress> Agent::look_at(const Caller& caller, const std::string& request) const {
  Doc named;
  named.set("/request", request);
  Doc card;
  try {
    card = host_.gate().call(writgate_gate_review, named);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_NOT_FOUND && error.status() != WRITGATE_INVALID) throw;
    return std::nullopt;
  }
  const auto differs = [](const Node& node, const std::string& own) {
    return node.exists() && node.text() != own;
  };
  // With its evidence erased, it has no arguments, and nobody can tell whose it was.
  if (card["agent"].text() != name_ || !card["args"].exists() ||
      !caller.may_use(card["capability"].text()) || differs(card["user"]["id"], caller.user->id) ||
      differs(card["user"]["tenant"], caller.user->tenant.value_or("")) ||
      differs(card["tenant"], caller.user->tenant.value_or(""))) {
    return std::nullopt;
  }
  return Progress{.outcome = Outcome(host_.gate().call(writgate_gate_status, named)),
                  .capability = text_of(card["capability"]),
                  .since = text_of(card["time"]),
                  .args = std::string(card["args"].json()),
                  .is_repeat = true,
                  .is_ready = card["ready"].is_true() && !card["executor"].exists()};
}

std::optional<Progress> Agent::follow(const Caller& caller, const std::string& request,
                                      std::chrono::seconds patience) {
  std::optional<Progress> progress;
  for (Pauses pauses(patience);;) {
    progress = look_at(caller, request);
    bool is_held_up = false;
    if (progress && progress->is_ready) {
      try {
        Outcome outcome = host_.resume(request, caller);
        if (outcome.kind() == Kind::execute || outcome.kind() == Kind::in_doubt) {
          progress =
              Progress{std::move(outcome), progress->capability, progress->since, progress->args};
          break;
        }
        is_held_up = will_clear(outcome);
      } catch (const NothingRan&) {
        // It still waits, and may yet run.
      }
      // So too after a denial that only delays it, such as a pause.
      progress = look_at(caller, request);
    }
    if (!progress || !(is_held_up || will_clear(progress->outcome)) || !pauses.take_one()) break;
  }
  try {
    if (progress && progress->is_settled()) {
      host_.gate().call(writgate_gate_bookmark_end, Members().text("request", request).str());
    }
  } catch (const Error& error) {
    // A write may just have run, and the caller must hear of it.
    report(fmt::format("{} keeps its bookmark: {}", request, error.what()));
  }
  return progress;
}

}  // namespace writgate::serve
