#pragma once

#include "policy/judge.hpp"
#include "policy/writs.hpp"
#include "records/record.hpp"

// Between the policy's terms and the log's.
namespace wg::records {

using policy::Reason;

std::vector<Cause> causes_of(const std::vector<Reason>& reasons);
std::vector<std::string> messages_of(const std::vector<Reason>& reasons);
// Of a decision or a closure. The messages are empty if its evidence is gone.
std::vector<Reason> reasons_of(const Record& record);

// The label of the policy of a Decision or an Entered. Empty if it has none.
std::string policy_of(const Record& record);
// Who signed a vote, a resolution or a cancellation as an approver. Empty if nobody did, or the
// evidence is gone.
std::string approver_of(const Record& record);

// Takes {"id", "roles", "tenant"}, or null for no user. With only a tenant, the id is empty.
std::optional<policy::User> parse_user(const json::Value& user);
json::Value user_to_json(const policy::User& user);

// A request as the evidence of a Decision or an Entered has it.
struct LoggedRequest {
  // Empty if the record has no evidence.
  static std::optional<LoggedRequest> of(const Record& record);

  // Takes the arguments to have been judged by `capability`, fills in its defaults, and
  // spells the resource as it does.
  void fill_defaults(const policy::Capability& capability);
  // What the conditions of a capability of `under` see. It borrows this.
  [[nodiscard]] policy::Inputs inputs(const policy::Policy& under) const;

  Decision::Evidence evidence;
  std::string agent;
  std::string id;
  std::string capability;
  std::string resource;
  json::Value args;
  std::optional<json::Value> context;
  std::optional<policy::User> user;
  std::shared_ptr<const envelope::Writ> writ;  // null for none
  json::Value facts;                           // null if it was refused before the host loaded any
  Time now;
};

}  // namespace wg::records
