#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

struct RestoreOptions {
  std::string file;  // the backup, which is only read
  std::string to;    // a new store for gate.json to name, or empty to keep the name
  // Files that hold later records: exports with evidence, or other SQLite stores of the gate.
  std::vector<std::string> later;
  std::string by;
  std::shared_ptr<const Clock> clock = std::make_shared<Clock>();
};

// Makes a new store from the backup and all that came after it, verifies that, and only then puts
// it in the old one's place. Gives what writgate.h describes. Do not hold a ForkGuard.
json::Value restore(const std::string& folder, const RestoreOptions& options,
                    const Progress& progress = {});

}  // namespace wg::audit
