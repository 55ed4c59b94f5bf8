#pragma once

#include "gate/ledger.hpp"
#include "policy/judge.hpp"

namespace wg::gate {

using policy::Reason;

enum class Kind { execute, replayed, needs_approval, queued, busy, in_doubt, denied, rejected };
std::string_view name_of(Kind kind);

// The gate's answer to one request. Empty members do not apply.
struct Outcome {
  Kind kind = Kind::rejected;
  std::string request;
  std::vector<Reason> reasons;
  std::string policy;
  std::optional<json::Value> args;
  std::optional<Time> deadline;
  std::optional<int> retry_after;  // seconds
  std::string state;
  std::optional<json::Value> result;
  std::string receipt;
  std::string capability;  // from `verify` and `resume`, for the metrics alone
};

json::Value to_json(Outcome outcome);
// The HTTP status for an outcome in its JSON form.
int http_status(const json::Value& outcome);

// With their messages for an outcome, and without them for a record, since they may quote
// arguments. A record's evidence holds them as "messages".
json::Array reasons_to_json(const std::vector<Reason>& reasons, bool with_messages);
json::Array messages_of(const std::vector<Reason>& reasons);
std::vector<Reason> reasons_of(const Record& record);

Outcome busy(const Tag& name);
Reason lapsed_reason();

// What has become of a request. It moves nothing.
Outcome describe(const View& view, const Tag& name, const RequestRow& row);
Outcome status(Gate& gate, std::string_view request);

}  // namespace wg::gate
