#pragma once

#include "requests/outcome.hpp"
#include "requests/starts.hpp"

namespace wg::requests {

// How a write ended. `failed` means that nothing happened.
enum class Ending { done, failed };

struct Completion {
  std::string_view request;
  Ending ending;
  const json::Value& result;
  const crypto::Signer* executor = nullptr;  // the dedicated executor's key, if it has one
  // Set when a marker says how it ended: then only that attempt is ended.
  std::optional<Time> marked;
};

// Records what came of a write, with a receipt by its executor's key or else by `receipt_key`.
// The outcome is the reply for the agent: `execute` with its state, result and receipt, or
// `replayed` if this very result was recorded before. It is `in_doubt` when a write that was handed
// out more than once fails, since another attempt may not have. So it is when a marked write fails
// without `marked`: only a fence shows that nothing will commit.
Outcome complete(Ledger& ledger, Starts& starts, ledger::LazyKey& receipt_key,
                 const Completion& completion);

// A person's finding on a request in doubt.
Outcome resolve(Ledger& ledger, std::string_view request, Ending ending, std::string_view note,
                std::string_view by);
// The same within a write, for a caller that has checked who says so.
void record_resolution(Writer& writer, const Tag& name, const RequestRow& row, Ending ending,
                       const records::Resolution& resolution,
                       const records::Resolution::Evidence& evidence,
                       std::optional<std::string> labels = {});

// Checks a receipt against a public key, and `result` against the receipt if it is given.
// Returns {"ok": true, "claims"} or {"ok": false, "problem"}.
json::Value verify_receipt(std::string_view receipt, const crypto::PublicKey& key,
                           const json::Value* result);

}  // namespace wg::requests
