#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A Bloom filter of stored hashes. All the bits of one hash are in one 64-byte line, so a lookup
// needs one page of the filter, however large that is.
namespace wg::store {

std::vector<std::string> filter_pages(const std::vector<std::uint64_t>& hashes);
// Which of a filter's `pages` has the hash's bits.
constexpr std::uint64_t filter_page_of(std::uint64_t hash, std::uint64_t pages) {
  return (hash >> 32) * pages >> 32;
}

class FilterPage {
 public:
  explicit FilterPage(std::string stored);
  // False only if the filter was not given this hash.
  [[nodiscard]] bool may_hold(std::uint64_t hash) const;
  [[nodiscard]] std::size_t memory() const { return bits_.size(); }

 private:
  std::string bits_;
};

}  // namespace wg::store
