#pragma once

#include "requests/submission.hpp"

// Turns the gate's answer to a submission into a Decision record.
namespace wg::requests {

// What `decide` adds to the record of a submission.
struct Grounds {
  records::Decision body;
  records::Decision::Evidence evidence;
  std::vector<ledger::Reading> readings;
  std::vector<ledger::Charge> tried;  // what a trial in read_only would have been charged
};

// The labels that the records of a submission are found by.
std::string labels_of(const crypto::Secret& secret, const Submission& submission,
                      const StoredState& stored, const std::optional<std::string>& subject);
// About how many bytes its record and evidence would take.
std::size_t record_size(const Submission& submission, const Grounds& grounds);

// Logs the outcome of an authentic submission. With a `state`, the request goes into it, and takes
// `binding`. Returns the record's labels.
std::string record_decision(Writer& writer, const Submission& submission, const StoredState& stored,
                            Grounds grounds, const Outcome& outcome, std::optional<State> state,
                            Binding binding = {});

// The outcome for a request that stops. It is recorded unless the log already says as much.
Outcome settle(Writer& writer, const Submission& submission, const StoredState& stored, Stop stop,
               Grounds grounds = {});
// The same for a repeat or a reminder, which are never recorded.
Outcome recall(const View& view, const StoredState& stored, Stop stop);

// For bytes that are no envelope at all.
Outcome reject_unreadable(Ledger& ledger, std::string_view bytes, Reason reason);

// For a decision whose evidence is being erased: its envelope will not be logged again, if it is
// delivered again.
void forget_envelope(Writer& writer, const Record& decision);

}  // namespace wg::requests
