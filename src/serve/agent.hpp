#pragma once

#include <mutex>

#include "host.hpp"
#include "tools.hpp"
#include "user.hpp"

namespace writgate::serve {

inline bool has_reason(const Outcome& outcome, Kind kind, std::string_view code) {
  return outcome.kind() == kind && Node(outcome)["reasons"][0]["code"].text() == code;
}

// How a tool call stands.
struct Progress {
  [[nodiscard]] bool waits() const {
    return outcome.kind() == Kind::needs_approval || outcome.kind() == Kind::queued;
  }
  [[nodiscard]] bool is_settled() const {
    return !waits() && outcome.kind() != Kind::busy && outcome.kind() != Kind::in_doubt;
  }

  [[nodiscard]] bool is_cancelled() const { return has_reason(outcome, Kind::denied, "cancelled"); }

  Outcome outcome;
  std::string capability;
  std::string since;         // when an earlier request was last decided
  std::string args;          // of an earlier request, as JSON
  bool args_differ = false;  // this call had others, and the policy takes it for the same write
  bool is_repeat = false;    // the outcome is of an earlier call
  bool is_ready = false;     // it has its approvals, and can be resumed here
};

// Signs in one agent's name, for MCP clients that sign nothing. Any number of threads may use it.
class Agent {
 public:
  Agent(Host& host, std::string name, const std::string& key);

  // The capabilities that have a route, as the gate's catalog lists them.
  [[nodiscard]] static std::string catalog(Host& host, std::string_view agent, bool with_user);
  [[nodiscard]] const std::string& name() const { return name_; }

  // The capability that a model knows by this name, or else the name itself.
  std::string capability_of(const std::string& tool);
  // Gives nothing if there is no such tool. With an `id`, calls that share it are one request.
  std::optional<Progress> call(const Caller& caller, const std::string& capability,
                               const Node& args, std::string_view id);
  // How an earlier request stands. Gives nothing unless it is this agent's and this user's,
  // and of a capability that the caller's writ grants.
  [[nodiscard]] std::optional<Progress> look_at(const Caller& caller,
                                                const std::string& request) const;
  // The same, but goes on with it if it is ready, and waits up to `patience` while it runs. The
  // caller is taken to hear of its end.
  std::optional<Progress> follow(const Caller& caller, const std::string& request,
                                 std::chrono::seconds patience);
  // Takes back a request for good, unless it has started or ended.
  void cancel(const std::string& request);

 private:
  std::shared_ptr<const Tools> tools(bool afresh);
  std::optional<Outcome> submit(const Caller& caller, const std::string& capability,
                                const Node& args, std::string_view id);
  [[nodiscard]] std::string sign(const Caller& caller, const Tools& known,
                                 const std::string& capability, const Node& args,
                                 const std::string& id) const;
  [[nodiscard]] bool has_same_args(const Caller& caller, const Node& args, const Progress& earlier);

  Host& host_;
  std::string name_;
  Key key_;
  std::string audience_;
  std::mutex mutex_;
  std::shared_ptr<const Tools> tools_;
};

}  // namespace writgate::serve
