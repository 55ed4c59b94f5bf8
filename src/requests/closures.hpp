#pragma once

#include "gate/outcome.hpp"

// Ends open requests that no envelope ends: by lapse, by revocation, or by a restore.
namespace wg::gate {

// A request past its deadline reads as lapsed at once. These give it its record.
void record_lapses(Gate& gate);
void record_oldest_lapse(Ledger& ledger, std::string_view agent, std::string_view capability);

// Denies the waiting and queued requests that one of `kids` signed. Returns how many.
std::size_t close_requests_of(Ledger& ledger, const std::vector<std::string>& kids);

// The store has gone back in time, so any open request may have run since. Pauses the gate until it
// is reconciled, and puts them all in doubt. `body` says how it was found out.
void declare_restore(Ledger& ledger, json::Object body);

}  // namespace wg::gate
