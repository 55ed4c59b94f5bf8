#pragma once

#include "envelope/request.hpp"
#include "requests/flood.hpp"
#include "requests/naming.hpp"
#include "requests/writs.hpp"

// Steps 2 to 7 of the order of checks. `verify` runs them on a snapshot, and every transaction that
// decides runs them again on what is true then.
namespace wg::requests {

// An envelope on its way through the checks.
struct Submission {
  Submission(const Ledger& ledger, envelope::Request parsed, std::optional<policy::User> host_user);

  envelope::Request envelope;
  std::string host_tenant;  // counts only under a policy that has tenants
  std::optional<policy::User> user;
  Time received;
  Digest intent_digest;
  Tag intent;
  std::optional<Tag> resuming;  // the request that a worker takes up
  std::string executor_key;     // of the dedicated executor that resumes it
  std::string claim;            // that executor's signed request to take it
  std::string traceparent;      // a valid one, or none

  // What the checks have found, so that a second pass need not work it out again.
  std::optional<bool> authentic;
  std::shared_ptr<const ledger::ActivePolicy> conforms_to;
  std::optional<json::Value> filled;  // the arguments with that policy's defaults, if it adds any
  std::string resource;               // as that policy spells it
  ledger::Target target;
  policy::WritAnswer of_writ;

  [[nodiscard]] const json::Value& args() const { return filled ? *filled : envelope.args(); }
  // The rows that `StoredState` will most likely read.
  [[nodiscard]] const std::vector<std::string>& row_keys() const { return row_keys_; }

 private:
  std::vector<std::string> row_keys_;
};

// What the store says about a submission.
struct StoredState {
  StoredState(const View& view, const Submission& submission);

  Control control;
  std::optional<KeyRow> key;
  std::optional<KeyRow> executor_key;
  WritStanding writ;
  std::shared_ptr<const ledger::ActivePolicy> active;  // null until a policy is
  const policy::Capability* capability = nullptr;      // null if it has none of that name
  std::string tenant;                                  // empty unless it has tenants
  Tag name;
  std::optional<RequestRow> row;
  bool is_other_tenants = false;  // that row, from before the policy had tenants
  bool is_renamed = false;        // that row is this request's, under an earlier policy's names
  std::string memo_key;
  std::optional<Memo> memo;
  bool may_attempt_again = false;  // it is in doubt, and its provider takes an idempotency key

  [[nodiscard]] bool is_pending() const { return row && row->is_pending(); }
  // Whether the request is open, under the writ that the submission has, or like it under none.
  [[nodiscard]] bool has_same_writ(const Submission& submission) const;
};

// Why a request goes no further.
struct Stop {
  enum class Type {
    rejection,
    denial,
    delay,     // a denial that leaves a pending request as it is
    repeat,    // it has been answered: describe it
    reminder,  // it has been denied, and only a memo says so
  };
  Type type;
  std::vector<Reason> reasons;
};

// A pending request is not ended by the faults of a writ that is not its own.
Stop writ_denial(const Submission& submission, const StoredState& stored, Reason reason);

std::optional<Stop> screen(Ledger& ledger, Submission& submission, const StoredState& stored,
                           Time now);

}  // namespace wg::requests
