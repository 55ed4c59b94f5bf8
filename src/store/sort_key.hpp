#pragma once

#include <endian.h>

#include <cstdint>
#include <string_view>

namespace wg::store {

// A borrowed key, in byte order. Most comparisons end at its first eight bytes, which it holds.
struct SortKey {
  explicit SortKey(std::string_view key) : text(key) {
    key.copy(reinterpret_cast<char*>(&lead), sizeof lead);
    lead = be64toh(lead);
  }
  bool operator<(const SortKey& other) const {
    return lead != other.lead ? lead < other.lead : text < other.text;
  }

  std::uint64_t lead = 0;
  std::string_view text;
};

}  // namespace wg::store
