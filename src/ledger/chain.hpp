#pragma once

#include "ledger/apply.hpp"

// Gives committed records their place in the log.
namespace wg::ledger {

// A total for a decision's evidence that only its place in the log makes exact.
struct Reading {
  std::string name;
  CounterName counter;
  std::optional<Time> since;
  Decimal own;  // the request's own earlier charge, which is no part of it
  static void fields(auto& s, auto&& f) { f(s.name, s.counter, s.since, s.own); }
};

// What goes with a record.
struct Attachment {
  std::optional<json::Value> evidence;
  // None for those of its request's decision, or for none at all without a request.
  std::optional<std::string> labels;
  std::optional<records::Sealed> sealed;
  std::vector<Reading> readings;
};

// A record that has been through `apply_event`.
struct Unchained {
  Event event;
  Attachment attachment;
  Effects effects;
};

// Appends it to the log. `head` is the row as it is, and becomes the new one.
void chain(store::Draft& rows, Head& head, const crypto::Secret& secret, Unchained&& record);

// Puts it in a shared store's queue, encrypted, so that only a gate can add to the queue.
void enqueue(store::Draft& rows, const crypto::Secret& secret, const Unchained& record);
// Visits the queue in order, until told to stop.
void each_queued(store::Reader& rows, const crypto::Secret& secret,
                 const std::function<bool(Unchained&)>& visit);
// Chains the first records of the queue, and returns whether it holds more. `goal` starts empty,
// and becomes the key of the last record of the first call that sees the queue's end. Once that
// has been chained, by whichever host, nothing more is done.
bool chain_queued(store::Draft& rows, const crypto::Secret& secret, std::string& goal);

// Each process counts the records that it has queued in a number row of its own, under this prefix,
// and the chain counts those that it has taken. So a record that leaves the queue unchained shows.
constexpr std::string_view kQueuedCounts = "~w";
constexpr std::string_view kChainedCount = "~x";
// How many records were acknowledged, and are neither in the queue nor in the log.
Sum dropped_records(store::Reader& snapshot);

// Runs `work` on the store as it is, and commits its changes unless the head has moved meanwhile.
// Returns whether it did. For rows that change only together with the head.
bool commit_at_head(store::Store& store, const std::function<void(store::Draft&)>& work);

}  // namespace wg::ledger
