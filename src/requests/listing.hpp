#pragma once

#include "gate/ledger.hpp"
#include "policy/judge.hpp"

// Requests as people and workers see them.
namespace wg::gate {

// When it is set, only requests of a capability that one of these roles may approve.
using ApproverRoles = std::optional<std::vector<std::string>>;

struct RequestFilter {
  // waiting, queued, running, in_doubt, done, failed or denied; "ready" for those that `resume`
  // would move; or empty for all that are open.
  std::string state;
  std::optional<std::string> executor;  // empty for those that the host executes
  std::uint64_t from = 0;               // the "next" of an earlier listing
  std::size_t limit = 1000;
  ApproverRoles roles;
};

// {"requests": [...], "next", "more"}, in the order that they came into their state. Listing again
// from "next" gives only what is new.
json::Value list_requests(Gate& gate, const RequestFilter& filter);

// One request as the list has it, with its facts, totals and context. While it waits for approval,
// "terms" is what an approver signs.
json::Value review(Gate& gate, std::string_view request, const ApproverRoles& roles = {});

// A request's state as `RequestFilter` names it.
std::string_view shown_state(const RequestRow& row, Time now);
// Each limit as `review` shows it. `logged` is the "totals" of a decision's evidence.
json::Array totals_to_json(const std::vector<policy::Demand>& demands, const json::Value& logged);

// Whether the policy or the resource has changed since approvers were asked.
[[nodiscard]] bool is_outdated(const View& view, const RequestRow& row, const Record& decision);

}  // namespace wg::gate
