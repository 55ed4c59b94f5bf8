#pragma once

#include "records/record.hpp"

namespace wg::audit {

// Follows a log's owners, and checks that each change after the first of them had its quorum.
class Ownership {
 public:
  // `held` are the owners as the auditor knows them, if they do.
  explicit Ownership(std::optional<records::HeldOwners> held) : held_(std::move(held)) {}

  // For a record that keeps its evidence, and comes in the state `basis`. Throws Fault::invalid or
  // Fault::refused.
  void add(const records::Record& record, std::string_view gate, const records::Basis& basis);

  // Whether the log has had the owners that the auditor holds, if they hold any.
  [[nodiscard]] bool has_met_held() const { return !held_ || held_since_; }
  // {"quorum", "names", "since", "changes", "held"}, or nothing for a log with no owners.
  [[nodiscard]] std::optional<json::Value> to_json() const;

 private:
  const records::Change& check(const std::optional<records::Proof>& proof,
                               const std::vector<std::string>& signed_by,
                               const records::Basis& basis);
  void add_owners(const records::Record& record, const records::OwnersChange& change,
                  std::string_view gate, const records::Basis& basis);

  std::optional<records::HeldOwners> held_;
  std::optional<records::Owners> owners_;
  std::optional<std::uint64_t> held_since_;
  std::uint64_t since_ = 0;
  std::uint64_t changes_ = 0;
  std::set<Digest> used_invitations_;
};

}  // namespace wg::audit
