#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/fork.hpp"
#include "crypto/signer.hpp"
#include "envelope/writ.hpp"
#include "requests/verify.hpp"

namespace wg::gate {
class Gate;
}

namespace wg::rehearsal {

using records::Kind;
using requests::Outcome;
using requests::Verification;

// The writ that a request has. Those with one id share their uses and totals.
struct Task {
  std::string id;
  std::string words;
  json::Value grant;             // null for any use of the request's capability
  std::optional<Duration> life;  // from its first use; without one it never expires

  // `written` is a step's "writ".
  static Task from(const json::Value& written);
};

// All that an agent and its host bring to one request.
struct Request {
  std::string agent;
  std::optional<policy::User> user;  // its tenant is the next member
  std::string tenant;
  std::string capability;
  json::Value args = json::Object();
  json::Value facts = json::Object();
  std::string resource;  // empty for the one that the arguments name
  std::string id;        // empty until it is first signed
  Time time;
  std::optional<Task> task;
  // Earlier requests that ran, and that its rules may read in `history`. Null for none.
  std::shared_ptr<const std::vector<Request>> earlier;
};

inline std::span<const Request> earlier_of(const Request& request) {
  return request.earlier ? std::span(*request.earlier) : std::span<const Request>();
}

// The resource that a request's arguments name, or else some text that names none.
std::string resource_of(const policy::Policy& policy, const Request& request);

// A real gate that keeps nothing, with everyone around it: agents, approvers, host and executors.
// Each gets a key when first needed.
class Stage {
 public:
  Stage(std::shared_ptr<const policy::Policy> policy, Time start);
  ~Stage();

  ManualClock& clock() { return *clock_; }

  // Gives the request an id if it has none, and the present time. `claims` replace the honest ones.
  std::string sign(Request& request, const json::Object& claims = {});
  // The same, with the key of a helper that a writ was handed to.
  std::string sign_as(const crypto::Signer& key, Request& request, const json::Object& claims);
  // The writ of `request.task`, as the gate's issuer signs it, unless `signer` does. `claims`
  // replace the honest ones.
  std::shared_ptr<const envelope::Writ> issue(const Request& request,
                                              const json::Object& claims = {},
                                              const crypto::Signer* signer = nullptr);
  const crypto::Signer& agent_key(const std::string& agent) {
    return key_of(records::Role::agent, {agent});
  }
  Verification verify(std::string_view envelope, const Request& request);
  // Goes on as the capability's dedicated executor, if it has one.
  Outcome decide(const Verification& verification, const Request& request);
  Outcome send(Request& request) { return decide(verify(sign(request), request), request); }
  // Completes the write if the outcome started one.
  void finish(const Outcome& outcome, const Request& request, bool failed = false);

  // Each takes the gate's name for a request, and returns why the gate refused, or nothing.
  std::optional<std::string> vote(const std::string& request, const policy::User& approver,
                                  bool approves);
  std::optional<std::string> vote_as_agent(const std::string& request, const std::string& agent);
  // As that agent or, with none, as an operator.
  std::optional<std::string> cancel(const std::string& request,
                                    const std::optional<std::string>& agent);
  void revoke(const std::string& agent);
  void revoke_writ(const std::string& id);

 private:
  const crypto::Signer& key_of(records::Role role, const policy::User& owner);
  std::optional<std::string> cast(const std::string& request, const crypto::Signer& key,
                                  bool approves);

  std::shared_ptr<const policy::Policy> policy_;
  std::shared_ptr<ManualClock> clock_;
  std::unique_ptr<gate::Gate> gate_;
  ForkGuard guard_;  // released before the gate closes
  std::map<std::string, std::unique_ptr<crypto::Signer>> keys_;
  std::map<std::string, std::int64_t> issued_;  // the latest "iat" of each id
  std::map<std::string, Time> first_used_;      // each writ, by its id
};

}  // namespace wg::rehearsal
