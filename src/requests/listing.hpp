#pragma once

#include "requests/outcome.hpp"

// Requests as people and workers see them.
namespace wg::requests {

// When it is set, only requests that the active policy lets this person decide.
using Viewer = std::optional<approvals::Approver>;

struct RequestFilter {
  // waiting, queued, running, in_doubt, done, failed or denied; "ready" for those that `resume`
  // would move; or empty for all that are open.
  std::string state;
  std::optional<std::string> executor;  // empty for those that the host executes
  std::uint64_t from = 0;               // the "next" of an earlier listing
  std::size_t limit = 1000;
  Viewer viewer;
  std::string tenant;  // empty for all
};

// {"requests": [...], "next", "more"}, in the order that they came into their state. Listing again
// from "next" gives only what is new.
json::Value list_requests(Ledger& ledger, const RequestFilter& filter);

// How many requests are in each state that `RequestFilter` names, other than "ready".
json::Value count_requests(Ledger& ledger);

// One request as the list has it, with its facts, totals and context. While it waits for approval,
// "terms" is what an approver signs. With a `tenant`, another's request is refused, and totals that
// span tenants are left out.
json::Value review(Ledger& ledger, std::string_view request, const Viewer& viewer = {},
                   std::string_view tenant = "");

// {"reviews": {name: review}}, all of one moment. One that `review` would refuse or not find is
// left out.
json::Value review_each(Ledger& ledger, const std::vector<std::string>& requests,
                        const Viewer& viewer = {}, std::string_view tenant = "");

// A request's state as `RequestFilter` names it.
std::string_view shown_state(const RequestRow& row, Time now);

// One limit as `review` shows it.
json::Value total_to_json(const policy::Demand& demand, const json::Value& total);

}  // namespace wg::requests
