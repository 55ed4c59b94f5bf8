#pragma once

#include "envelope/request.hpp"
#include "gate/flood.hpp"
#include "gate/outcome.hpp"

// Steps 2 to 7 of the order of checks. `verify` runs them on a snapshot, and every transaction that
// decides runs them again on what is true then.
namespace wg::gate {

// An envelope on its way through the checks.
struct Submission {
  Submission(const Gate& gate, envelope::Request parsed, std::optional<policy::User> host_user);

  envelope::Request envelope;
  std::optional<policy::User> user;
  Time received;
  Tag name;
  Digest intent_digest;
  Tag intent;
  Tag resource;

  bool resuming = false;
  std::string executor_key;  // of the dedicated executor that resumes it
  std::string claim;         // that executor's signed request to take it

  // What the checks have found, so that a second pass need not work it out again.
  std::optional<bool> authentic;
  std::shared_ptr<const policy::Policy> conforms_to;

  // The rows that `Standing` reads.
  [[nodiscard]] std::vector<std::string> row_keys() const;
};

// What the store says about a submission.
struct Standing {
  Standing(const View& view, const Submission& submission);

  Control control;
  std::optional<KeyRow> key;
  std::optional<KeyRow> executor_key;
  std::optional<RequestRow> row;
  std::optional<Memo> memo;
  ResourceRow resource;
  std::shared_ptr<const policy::Policy> policy;    // null until one is active
  const policy::Capability* capability = nullptr;  // null if the policy has none of that name
};

// Why a request goes no further.
struct Stop {
  enum class Type {
    rejection,
    denial,
    delay,     // a denial that leaves a waiting request as it is
    repeat,    // it has been answered: describe it
    reminder,  // it has been denied, and only a memo says so
  };
  Type type;
  std::vector<Reason> reasons;
};

std::optional<Stop> screen(Gate& gate, Submission& submission, const Standing& standing, Time now);

}  // namespace wg::gate
