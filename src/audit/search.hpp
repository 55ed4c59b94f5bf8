#pragma once

#include <map>

#include "audit/walk.hpp"
#include "records/logged_request.hpp"

namespace wg::audit {

// A record must match all that is set.
struct Query {
  Period period;
  // By the name of a record's member: agent, capability, outcome or type.
  std::map<std::string, std::string> members;
  // That signed it or its writ, in any role, or that it is about. An agent's key also finds the
  // summaries of that agent's refusals, which name no key.
  std::optional<std::string> key;
  std::optional<std::string> reason;  // a code, or the id of a rule or limit
  std::optional<std::string> request;
  // These are found by their keyed labels, so not once the evidence has been erased.
  std::optional<std::string> tenant;  // see `tenant_of_labels`
  std::optional<std::string> user;
  std::optional<std::string> subject;
  std::optional<std::string> resource;
  std::optional<std::string> writ;   // the id of a link, which also finds those below it
  std::optional<std::string> trace;  // a traceparent, or a trace id

  bool newest_first = false;
  std::optional<std::uint64_t> from;  // the "next" of an earlier page
  std::size_t limit = 100;
  bool details = false;
};

// {"records", "next", "more"}
json::Value search(ledger::Ledger& ledger, const Query& query);

// Whether one of an entry's labels is `label`, and not the end of one and the start of the next.
[[nodiscard]] bool has_label(std::string_view labels, const Tag& label);

// The user as the agent named them, which the host may not have confirmed.
std::optional<std::string> user_named_in(const records::LoggedRequest& logged);

// The tenant that a caller `named`, or "" for none. Once any policy has had tenants, a user,
// subject or resource is known only within one, so a call that goes `by_name` must give it: "" then
// stands for what was logged with no tenant. Throws Fault::invalid where nothing could be found.
std::string tenant_of_labels(const ledger::View& view, const std::optional<std::string>& named,
                             bool by_name);

}  // namespace wg::audit
