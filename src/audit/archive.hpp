#pragma once

#include "audit/archive_files.hpp"
#include "audit/walk.hpp"

namespace wg::audit {

// Moves the records from before `before` into files in `folder`, and frees their space. Gives what
// writgate.h describes. If it is cut short, running it again finishes the job.
json::Value archive(ledger::Ledger& ledger, Time before, const std::string& folder,
                    std::string_view by, const Progress& progress = {});

// Takes the evidence that Erasure records list out of those of the files that are at hand.
void forget_erased(ledger::Ledger& ledger, ArchiveFiles& files);

}  // namespace wg::audit
