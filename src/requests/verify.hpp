#pragma once

#include <variant>

#include "requests/submission.hpp"

namespace wg::requests {

// A request that has passed steps 1 to 7. Only `verify` and `resume` make one, and `decide` takes
// nothing else.
class Verified {
 public:
  [[nodiscard]] const Submission& submission() const { return submission_; }
  [[nodiscard]] const policy::Capability& capability() const { return *capability_; }
  [[nodiscard]] const Tag& name() const { return name_; }
  [[nodiscard]] const std::string& tenant() const { return tenant_; }
  // Of its resources, before the host loaded any fact.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  // Whether it is in doubt and may be attempted again. It was judged when it first started.
  [[nodiscard]] bool is_again() const { return is_again_; }
  [[nodiscard]] const std::string& gate_id() const { return gate_id_; }
  // What a host needs in order to load facts.
  [[nodiscard]] json::Value to_json() const;

 private:
  friend std::variant<Verified, Outcome> examine(Ledger& ledger, Submission submission);
  Verified(const Ledger& ledger, Submission submission, const StoredState& stored,
           std::uint64_t revision);

  Submission submission_;  // keeps its policy alive
  const policy::Capability* capability_;
  Tag name_;
  std::string tenant_;
  std::uint64_t revision_;
  bool is_again_;
  std::string gate_id_;
};

// The outcome is final and durable.
using Verification = std::variant<Verified, Outcome>;

// `user` is from the host's own authentication. Without a valid `traceparent`, that of the
// envelope's context is logged.
Verification verify(Ledger& ledger, std::string_view envelope, std::optional<policy::User> user,
                    std::string_view traceparent = {});

// Takes up a pending request, or one in doubt that may be attempted again, from its stored
// envelope. `executor` is the key of its capability's dedicated executor, or null. Without a valid
// `traceparent`, it stays in the trace of its last decision.
Verification resume(Ledger& ledger, std::string_view request, std::optional<policy::User> user,
                    const crypto::Signer* executor, std::string_view traceparent = {});

}  // namespace wg::requests
