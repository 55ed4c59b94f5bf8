#pragma once

#include "store/store.hpp"

// Each takes many commits, so `to` is fit for use only once it has returned. Pass a local store's
// transaction as `from` to keep writers out meanwhile. Queued values are copied as the rows that
// they read as.
namespace wg::store {

// Copies every entry and row of one snapshot into `to`, which must be empty (Fault::refused).
// Returns how many entries there were.
std::uint64_t copy(Reader& from, Store& to);

[[nodiscard]] bool is_empty(Reader& reader);
// One past the last entry's index.
std::uint64_t log_end(Reader& reader);

// Appends the entries from `first` on, and returns how many there were. After each commit,
// `reached` hears where the copy now ends.
std::uint64_t copy_entries(Reader& from, Store& to, std::uint64_t first,
                           const std::function<void(std::uint64_t)>& reached = {});

// Makes the rows of `to` the same as those of `from`, and writes only what differs.
void copy_rows(Reader& from, Store& to, const std::vector<std::string_view>& except = {});

}  // namespace wg::store
