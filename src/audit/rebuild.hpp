#pragma once

#include "audit/backup.hpp"
#include "audit/restore.hpp"
#include "gate/folder.hpp"

// The part of a restore that changes nothing: a new store, in a file of its own.
namespace wg::audit {

// The store that a restore replaces. It is usually lost or damaged, so it may not open.
struct OldStore {
  std::shared_ptr<store::Store> store;
  std::string problem;  // why it did not
};

struct Rebuilt {
  std::unique_ptr<PartialFile> file;  // verified, with the restore declared in it, and closed
  json::Object answer;
  std::optional<std::uint64_t> old_size;  // as `committed_size` gave it at the time
};

// `target` is the path that the file is meant for. `guard` is the caller's only one. It is given up
// while the store is verified.
Rebuilt rebuild(const std::string& folder, const gate::Settings& settings,
                const RestoreOptions& options, const OldStore& old, const std::string& target,
                std::optional<ForkGuard>& guard, const Progress& progress);

// How many records a store has, chained or not. None if it cannot be read.
std::optional<std::uint64_t> committed_size(store::Reader& snapshot);

// A store under the folder's secret. It keeps no checkpoint, and logs nothing of itself.
std::unique_ptr<ledger::Ledger> open_ledger(const std::string& folder, const std::string& location,
                                            std::shared_ptr<const Clock> clock);

}  // namespace wg::audit
