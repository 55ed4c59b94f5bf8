#pragma once

#include <map>
#include <memory>
#include <stdexcept>

#include "upstream.hpp"
#include "writ.hpp"

namespace writgate::serve {

using Kind = Outcome::Kind;

// The request is as it was, and may be sent again. The message is for the agent, and an HTTP
// status above 500 says that trying again may help.
class NothingRan : public std::runtime_error {
 public:
  explicit NothingRan(const std::string& cause, int status = 503)
      : std::runtime_error(cause + " Nothing ran."), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

// Who makes a call, and what came with it.
struct Caller {
  // As the gate takes a user.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] bool may_use(std::string_view capability) const {
    return writ == nullptr || writ->grants(capability);
  }

  const User* user = nullptr;
  std::string_view traceparent;  // as it was sent
  std::string_view client;       // the token's, or "" over stdio
  const Writ* writ = nullptr;
};

// The outcome of a write that nobody can tell the end of.
Outcome doubt_about(std::string_view request);

// Takes a request through the gate: loads its facts, decides, calls its upstream, and records the
// end. Any number of threads may use it.
class Host {
 public:
  Host(Gate& gate, const Settings& settings);

  // Both throw only if no write was sent.
  Outcome submit(std::string_view envelope, const Caller& caller);
  Outcome resume(std::string_view request, const Caller& caller);

  // Gives the JSON that a call which changes nothing answers, or nothing for a 404 or a 410.
  // `request` has the "args" and the "user" that the target names. Throws NothingRan and
  // Unsendable.
  std::optional<std::string> fetch(const Target& target, const Node& request,
                                   std::string_view traceparent);

  [[nodiscard]] Gate& gate() const { return gate_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const auto& upstreams() const { return upstreams_; }

 private:
  Outcome carry_out(Verification verification);
  Outcome finish_write(std::string_view request, const Reply& reply);
  Upstream::Turn turn_at(const std::string& upstream);

  Gate& gate_;
  const Settings& settings_;
  std::map<std::string, std::unique_ptr<Upstream>> upstreams_;
};

}  // namespace writgate::serve
