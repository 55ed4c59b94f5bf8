#pragma once

#include "audit/walk.hpp"
#include "log/checkpoint.hpp"

// Both give the report that writgate.h describes. `notes` are checkpoints that were kept elsewhere,
// and `owners` the auditor's own copy of the owners.
// They use every core, so call them with no ForkGuard.
namespace wg::audit {

// `key` is the auditor's own copy of the log key, or none to take the store's word for it.
// `archives` are folders to look for archived records in.
json::Value verify_gate(ledger::Ledger& ledger, const std::optional<log::VerifierKey>& key,
                        const std::vector<std::string>& notes, const Progress& progress = {},
                        const std::vector<std::string>& archives = {},
                        std::optional<records::HeldOwners> owners = {});

json::Value verify_export(const std::string& path, const log::VerifierKey& key,
                          const std::vector<std::string>& notes, const Progress& progress = {},
                          std::optional<records::HeldOwners> owners = {});

}  // namespace wg::audit
