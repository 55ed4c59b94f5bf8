#pragma once

#include "crypto/signer.hpp"
#include "gate/ledger.hpp"

namespace wg::gate {

// One person's yes or no on the terms that `review` showed them.
struct Vote {
  json::Value terms;
  bool approves = true;
  std::string note;
  // Only from an approval service: the person that it signs for, and their roles.
  std::string approver;
  std::vector<std::string> roles;

  // What is signed: the terms, "decision", "iat", and the other members where they are set.
  [[nodiscard]] json::Value statement(Time now) const;
  static Vote from_statement(const json::Value& statement);
  // From {"terms", "decision", "note"?, "approver"?, "roles"?}.
  static Vote from_options(const json::Value& options);
};

// Needs no gate, so an approver's key never has to be near one.
std::string sign_vote(const crypto::Signer& key, const Vote& vote, Time now);

// Records a signed approval or decline, and returns the request as `review` does.
// Throws Fault::refused when it does not count, and then changes nothing.
json::Value submit_vote(Gate& gate, std::string_view signed_vote);

// The same for a vote whose signature by `kid` the caller has checked. `proof` joins its evidence.
json::Value record_vote(Gate& gate, const Vote& vote, const std::string& kid, json::Object proof);

}  // namespace wg::gate
