#pragma once

#include "records/sealed.hpp"

namespace wg::ledger {

// How the kind of a history's counter of finished requests starts.
inline constexpr std::string_view kDoneKind = "done";

// Whether a request counts on it only once it is known to have succeeded. On any other counter, a
// request counts from when it is queued or started.
inline bool counts_when_done(const records::CounterName& counter) {
  return counter.kind.view().starts_with(kDoneKind);
}

}  // namespace wg::ledger
