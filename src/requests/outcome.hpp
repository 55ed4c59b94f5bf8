#pragma once

#include "approvals/round.hpp"

// A request's life: it is verified, decided, perhaps resumed, and completed.
namespace wg::requests {

using ledger::Binding;
using ledger::Control;
using ledger::find_row;
using ledger::get_row;
using ledger::KeyRow;
using ledger::Ledger;
using ledger::RequestRow;
using ledger::require_request;
using ledger::View;
using ledger::Writer;
using policy::Reason;
using records::KeyState;
using records::Kind;
using records::parse_request_name;
using records::Record;
using records::request_name;
using records::Role;
using records::State;
namespace row_key = ledger::row_key;

// What keeps a request from starting that otherwise would.
struct Hold {
  std::string by;  // "paused", a limit's id, or the name of a request in doubt
  std::optional<Time> until;
  static void members(auto& s, auto&& f) {
    f("by", s.by);
    f("until", s.until);
  }
};

// The request that a duplicate repeats.
struct Earlier {
  std::string request;
  std::string state;  // waiting, approved, queued, running, in_doubt or done
  static void members(auto& s, auto&& f) {
    f("request", s.request);
    f("state", s.state);
  }
};

// The gate's answer to one request. Empty members do not apply.
struct Outcome {
  Kind kind = Kind::rejected;
  std::string request;
  std::vector<Reason> reasons;
  std::string policy;
  std::optional<json::Value> args;
  std::optional<Time> deadline;
  std::optional<std::int64_t> retry_after;  // seconds
  std::string state;
  std::optional<json::Value> result;
  std::string receipt;
  std::optional<Earlier> earlier;
  std::optional<Hold> held;
  std::vector<std::string> changed;      // what ended the approvals of an earlier asking
  std::optional<std::uint64_t> attempt;  // from 2, for a write in doubt that is handed out again

  std::optional<std::int64_t> marker;  // the number of this attempt, for a write with a marker

  std::string capability;  // from `verify` and `resume`, for the metrics alone
};

json::Value to_json(Outcome outcome);
// The HTTP status for an outcome in its JSON form.
int http_status(const json::Value& outcome);
json::Array reasons_to_json(const std::vector<Reason>& reasons);

Outcome busy(const Tag& name);
Reason lapsed_reason();
Reason cancelled_reason();

// What has become of a request. It moves nothing.
Outcome describe(const View& view, const Tag& name, const RequestRow& row);
Outcome status(Ledger& ledger, std::string_view request);

}  // namespace wg::requests
