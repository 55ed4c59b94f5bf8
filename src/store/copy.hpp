#pragma once

#include "store/store.hpp"

namespace wg::store {

// Copies every entry and row of one snapshot into `to`, which must be empty (Fault::refused).
// Pass a transaction to keep writers out meanwhile. Returns how many entries there were.
// It takes many commits, so `to` is fit for use only if it returns.
std::uint64_t copy(Reader& from, Store& to);

}  // namespace wg::store
