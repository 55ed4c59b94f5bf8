#pragma once

#include "support/gate/rig.hpp"

namespace wg::testing {

// One request of any capability, with the facts that a host would load for it. Both are JSON.
struct Ask {
  std::string id;
  std::string capability;
  std::string args;
  std::string facts = "{}";
  policy::User user{"u-1", {"staff"}};
  std::string resource;  // by default, as the active policy names it
  requests::Marker marker = requests::Marker::none;
  std::string writ;                        // its text, if there is one
  const crypto::Signer* helper = nullptr;  // who signs in place of the agent
};

// A rig for any policy that is named "biz" and admits the agent "support-agent". Its gate runs no
// background job, so nothing lapses, and a shared store's queue waits, until something needs it.
struct Business : Rig {
  explicit Business(const std::string& policy);

  // Another process's gate on the same store.
  [[nodiscard]] std::unique_ptr<gate::Gate> new_host() const;
  [[nodiscard]] std::unique_ptr<crypto::Signer> new_approver(std::string name,
                                                             std::vector<std::string> roles,
                                                             std::string tenant = "") const;

  [[nodiscard]] std::string signed_envelope(const Ask& ask) const;
  requests::Outcome deliver(std::string_view envelope, const Ask& ask) const;
  requests::Outcome ask(const Ask& ask) const { return deliver(signed_envelope(ask), ask); }
  // Asks, and on `execute` completes. Gives the outcome as `told` does, or "ran".
  std::string run(const Ask& ask) const;
  requests::Outcome take_up(const std::string& request, const Ask& ask,
                            const crypto::Signer* executor = nullptr) const;
  requests::Outcome end(const std::string& request,
                        requests::Ending ending = requests::Ending::done,
                        const crypto::Signer* executor = nullptr) const;
  // The error of the vote, or "no error".
  std::string cast(const crypto::Signer& key, const std::string& request,
                   bool approves = true) const;
  [[nodiscard]] json::Value card(const std::string& request) const;

  // A copy of the store, as a snapshot of its disk or a stale replica is. Gives its location.
  std::string copy_store();
  // Loses the store, and goes on with such a copy.
  void go_back_to(const std::string& copy);
  // Lets the gate run again after that.
  void reconcile() const;
};

}  // namespace wg::testing
