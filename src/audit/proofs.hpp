#pragma once

#include "ledger/ledger.hpp"
#include "log/checkpoint.hpp"

// Checkpoints, and proofs against them. Each gives what writgate.h describes.
namespace wg::audit {

json::Value log_state(ledger::Ledger& ledger);
// First logs what is only counted or implied so far, so that the checkpoint covers it.
json::Value make_checkpoint(ledger::Ledger& ledger);

// A C2SP tlog-proof, with the record's line as its extra data.
json::Value prove_inclusion(ledger::Ledger& ledger, std::uint64_t index,
                            const std::vector<std::string>& archives = {});
// The body of a C2SP tlog-witness add-checkpoint request, from the checkpoint `old_note`.
json::Value prove_consistency(ledger::Ledger& ledger, std::string_view old_note,
                              const std::vector<std::string>& archives = {});

// Either kind. `record` stands in for an inclusion proof's own copy of the line, and a consistency
// proof needs `old_note`.
json::Value verify_proof(std::string_view proof, const log::VerifierKey& key,
                         const std::optional<std::string>& record,
                         const std::optional<std::string>& old_note);

}  // namespace wg::audit
