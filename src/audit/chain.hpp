#pragma once

#include <optional>
#include <stdexcept>

#include "audit/skim.hpp"
#include "json/value.hpp"
#include "log/checkpoint.hpp"
#include "log/merkle.hpp"
#include "records/change.hpp"

namespace wg::audit {

// A bad record, past which nothing can be trusted. It is a finding, not a malfunction.
struct Flaw : std::runtime_error {
  Flaw(std::uint64_t at, const std::string& message) : std::runtime_error(message), index(at) {}
  std::uint64_t index;
};

// Checks a log's chain and its tree against checkpoints, a line at a time, and gathers the report.
class Chain {
 public:
  explicit Chain(log::VerifierKey key) : key_(std::move(key)) {}

  // Both come before the first line. Given notes were kept away from the gate.
  void expect_own(std::string_view note) { expect(note, std::nullopt); }
  void expect_given(const std::vector<std::string>& notes);
  void expect_owners(std::optional<records::HeldOwners> owners) { owners_ = std::move(owners); }
  [[nodiscard]] const std::optional<records::HeldOwners>& held_owners() const { return owners_; }
  // Goes on from a tree whose records are not at hand. Comes before the first line, too.
  void start_from(log::TreeHasher tree);
  void add(std::string_view line);  // throws Flaw

  void stop_at(const Flaw& flaw);
  void add_problem(std::string message, std::optional<std::uint64_t> index = std::nullopt);

  [[nodiscard]] std::uint64_t size() const { return tree_.size(); }
  [[nodiscard]] const Digest& last() const { return last_; }
  [[nodiscard]] Digest root() const { return tree_.root(); }
  [[nodiscard]] bool stopped() const { return stopped_; }
  // {"ok", "problems", "size", "root", "covered", "checkpoints", "restores"}
  json::Object finish();

 private:
  struct Expected {
    log::Checkpoint checkpoint;
    std::optional<std::size_t> given;  // its place among the given notes
    bool matches = false;
  };

  void expect(std::string_view note, std::optional<std::size_t> given);
  void blame_checkpoint(std::optional<std::size_t> given);  // for the last problem
  void check_place() const;
  void compare_checkpoints();
  void report_mismatch(const Expected& expected, std::uint64_t covered);

  const log::VerifierKey key_;
  log::TreeHasher tree_;
  Digest last_;
  std::uint64_t start_ = 0;
  std::string time_;
  bool times_rise_ = false;  // as they do in log format 1
  Skim skim_;
  std::vector<Expected> expected_;  // by size
  std::size_t reached_ = 0;
  bool stopped_ = false;
  json::Array problems_;
  json::Array restores_;
  std::optional<records::HeldOwners> owners_;
};

}  // namespace wg::audit
