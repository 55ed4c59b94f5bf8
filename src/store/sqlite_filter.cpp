#include "store/sqlite_filter.hpp"

#include "base/error.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kFilterLine = 64;
constexpr std::size_t kLinesPerPage = 63;       // the most that SQLite keeps within one page
constexpr std::size_t kFilterBitsPerHash = 12;  // about one wrong answer in 200

// Calls `visit` with the place and the mask of each of a hash's bits, while it returns true.
bool each_filter_bit(std::size_t page_size, std::uint64_t hash, auto&& visit) {
  const std::size_t line = ((hash & UINT32_MAX) * (page_size / kFilterLine) >> 32) * kFilterLine;
  std::uint64_t bits = hash * 0x9E3779B97F4A7C15;
  for (int i = 0; i < 6; ++i, bits <<= 9) {
    if (!visit(line + (bits >> 58), 1U << (bits >> 55 & 7))) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> filter_pages(const std::vector<std::uint64_t>& hashes) {
  const std::size_t lines = hashes.size() * kFilterBitsPerHash / 8 / kFilterLine + 1;
  const std::size_t count = (lines + kLinesPerPage - 1) / kLinesPerPage;
  std::vector pages(count, std::string((lines + count - 1) / count * kFilterLine, '\0'));
  for (const std::uint64_t hash : hashes) {
    std::string& page = pages[filter_page_of(hash, count)];
    each_filter_bit(page.size(), hash, [&](std::size_t at, unsigned mask) {
      page[at] = static_cast<char>(page[at] | mask);
      return true;
    });
  }
  return pages;
}

FilterPage::FilterPage(std::string stored) : bits_(std::move(stored)) {
  if (bits_.empty() || bits_.size() % kFilterLine != 0) {
    fail(Fault::store, "a filter of the store's rows is missing or damaged; restore a backup");
  }
}

bool FilterPage::may_hold(std::uint64_t hash) const {
  return each_filter_bit(bits_.size(), hash,
                         [&](std::size_t at, unsigned mask) { return (bits_[at] & mask) != 0; });
}

}  // namespace wg::store
