#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

// Moves the gate in `folder` from SQLite to the PostgreSQL store `url`, and gives what writgate.h
// describes. Wherever it is cut short, at most one of the two stores can decide, and calling it
// again goes on from there.
json::Value migrate(const std::string& folder, const std::string& url,
                    const Progress& progress = {});

}  // namespace wg::audit
