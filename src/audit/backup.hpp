#pragma once

#include "audit/walk.hpp"

// Each gives what writgate.h describes.
namespace wg::audit {

// The copy is marked, so that any gate which opens it starts paused. It holds no key.
json::Value back_up(ledger::Ledger& ledger, const std::string& file);

// `to` is a new store for gate.json to name, or empty to keep the name. Do not hold a ForkGuard.
json::Value restore(const std::string& folder, const std::string& file, const std::string& to,
                    std::string_view by, const Progress& progress = {});

}  // namespace wg::audit
