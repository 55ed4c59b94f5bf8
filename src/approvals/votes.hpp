#pragma once

#include "approvals/round.hpp"

namespace wg::approvals {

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

// Records a signed approval or decline, and returns its request's name.
// Throws Fault::refused when it does not count, and then changes nothing.
std::string submit_vote(Ledger& ledger, std::string_view signed_vote);
// The same for a vote whose signature by `kid` the caller has checked, with the `proof` of that.
// False if the person had approved already, so that it added nothing.
bool record_vote(Ledger& ledger, const Vote& vote, const std::string& kid,
                 const records::Approval::Evidence& proof);

}  // namespace wg::approvals
