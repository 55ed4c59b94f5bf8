#pragma once

#include "requests/complete.hpp"

// Exactly once, for a write to the host's own database.
//
// The write's transaction also stores a marker: a row under the request's name, with the number of
// the attempt and the result. So the database says whether the write happened. To find out, a host
// first commits a fence, which is the same row with no result unless the marker is there already.
// An attempt cannot store its marker over a fence of its own number or a higher one, and so cannot
// commit. docs/exactly-once.md has the table and the statements.
namespace wg::requests {

// Attempts are numbered by when they started, so numbers rise even after a restore.
inline std::int64_t attempt_number(Time started) { return started.time_since_epoch().count(); }

// The attempt that a host may fence now: that of a marked write in doubt.
// Returns {"request", "capability", "marker"}, or {} if there is none.
json::Value attempt_to_fence(Ledger& ledger, std::string_view request);

// What the database held once a fence was committed.
struct MarkerReport {
  std::string_view request;
  std::int64_t fenced = 0;            // the attempt that the host asked about
  std::int64_t attempt = 0;           // the row's
  std::optional<json::Value> result;  // the row's; none in a fence
  std::int64_t removed = 0;           // markers up to this number may have been removed
  // The write's own function raised this, and would again. The request then fails for good.
  std::optional<json::Value> failure;
  const crypto::Signer* executor = nullptr;
};

// Completes the write with its marker's result, or else takes back its start. If the report is
// about an attempt that has been settled, it changes nothing. Gives the request's outcome.
Outcome settle_by_marker(Ledger& ledger, Starts& starts, ledger::LazyKey& receipt_key,
                         const MarkerReport& report);

}  // namespace wg::requests
