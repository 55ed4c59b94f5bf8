#pragma once

#include <variant>

#include "gate/submission.hpp"

namespace wg::gate {

// A request that has passed steps 1 to 7. Only `verify` and `resume` make one, and `decide` takes
// nothing else.
class Verified {
 public:
  [[nodiscard]] const Submission& submission() const { return submission_; }
  [[nodiscard]] const policy::Capability& capability() const { return *capability_; }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[nodiscard]] const std::string& gate_id() const { return gate_id_; }
  // What a host needs in order to load facts.
  [[nodiscard]] json::Value to_json() const;

 private:
  friend std::variant<Verified, Outcome> examine(Gate& gate, Submission submission);
  Verified(const Gate& gate, Submission submission, const Standing& standing);

  Submission submission_;  // keeps its policy alive
  const policy::Capability* capability_;
  std::uint64_t revision_;
  std::string gate_id_;
};

// The outcome is final, and durable if it is news.
using Verification = std::variant<Verified, Outcome>;

// `user` is from the host's own authentication.
Verification verify(Gate& gate, std::string_view envelope, std::optional<policy::User> user);

// Takes up a waiting or queued request from its stored envelope. `executor` is the key of its
// capability's dedicated executor, or null.
Verification resume(Gate& gate, std::string_view request, std::optional<policy::User> user,
                    const crypto::Signer* executor);

}  // namespace wg::gate
