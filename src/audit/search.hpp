#pragma once

#include <map>

#include "audit/walk.hpp"

namespace wg::audit {

// A record must match all that is set.
struct Query {
  Period period;
  // By the name of a record's member: agent, capability, outcome, type or request.
  std::map<std::string, std::string> members;
  std::optional<std::string> key;     // that signed it, in any role, or that it is about
  std::optional<std::string> reason;  // a code, or the id of a rule or limit
  // These are found by their keyed labels, so not once the evidence has been erased.
  std::optional<std::string> user;
  std::optional<std::string> subject;
  std::optional<std::string> resource;

  bool newest_first = false;
  std::optional<std::uint64_t> from;  // the "next" of an earlier page
  std::size_t limit = 100;
  bool details = false;
};

// {"records", "next", "more"}
json::Value search(gate::Gate& gate, const Query& query);

// Whether one of an entry's labels is `label`, and not the end of one and the start of the next.
[[nodiscard]] bool has_label(std::string_view labels, const Tag& label);

}  // namespace wg::audit
