#pragma once

#include "gate/submission.hpp"

// Turns the gate's answer to a submission into a "decision" record.
namespace wg::gate {

// What `decide` adds to the record of a submission.
struct Grounds {
  json::Object body;
  json::Object evidence;
  std::optional<std::string> subject;
};

// A record's members, evidence and labels, as far as the submission alone gives them.
struct DecisionDraft {
  DecisionDraft(const Gate& gate, const Submission& submission, Grounds grounds = {});

  json::Object body;
  json::Object evidence;
  std::string labels;
};

// Logs the outcome. With a `state`, the request goes into it, bound to `binding`.
void record_decision(Ledger& ledger, const Submission& submission, const Standing& standing,
                     DecisionDraft draft, const Outcome& outcome, std::optional<State> state,
                     const Binding* binding);

// The outcome for a request that stops, recorded if it is news.
Outcome settle(Ledger& ledger, const Submission& submission, const Standing& standing, Stop stop,
               DecisionDraft draft);
// The same for a repeat or a reminder, which are never news.
Outcome recall(const View& view, const Submission& submission, const Standing& standing, Stop stop);

// For bytes that are no envelope at all.
Outcome reject_unreadable(Gate& gate, std::string_view bytes, Reason reason);

json::Value user_to_json(const policy::User& user);
// Takes {"id", "roles"}, or null for no user.
std::optional<policy::User> parse_user(const json::Value& user);

}  // namespace wg::gate
