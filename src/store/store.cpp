#include "store/store.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/postgres_address.hpp"
#include "store/postgres_store.hpp"
#include "store/sqlite_store.hpp"

namespace wg::store {

bool Scan::admits(std::string_view line) const {
  return std::all_of(containing.begin(), containing.end(), [&](const std::string& part) {
    return memmem(line.data(), line.size(), part.data(), part.size()) != nullptr;
  });
}

bool Batch::changes_nothing() const {
  return rows.empty() && entries.empty() && erasures.empty() && removals.empty() &&
         queued.empty() &&
         std::all_of(additions.begin(), additions.end(),
                     [](const Addition& addition) { return addition.amount.sign() == 0; });
}

std::optional<Entry> Reader::entry(std::uint64_t index) {
  std::optional<Entry> found;
  scan({.first = index, .end = index + 1, .with_evidence = true}, [&](const EntryView& view) {
    found = {index, std::string(view.line), std::string(view.labels), std::string(view.evidence)};
    return false;
  });
  return found;
}

void Reader::each(std::string_view prefix, const std::function<bool(const Row&)>& visit,
                  std::string_view from) {
  constexpr std::size_t kPage = 256;
  const std::string end = prefix_end(prefix);
  std::string next = std::string(prefix).append(from);
  while (true) {
    const std::vector<Row> page = range(next, end, kPage);
    if (!std::all_of(page.begin(), page.end(), visit) || page.size() < kPage) return;
    next = page.back().key + '\0';
  }
}

std::vector<Row> changed_range(const std::vector<Batch::Change>& changes, std::size_t limit,
                               const std::function<std::vector<Row>(std::size_t)>& stored) {
  const std::size_t removed = std::count_if(changes.begin(), changes.end(),
                                            [](const auto& change) { return !change.value; });
  std::vector<Row> before = stored(std::max(limit, limit + removed));
  if (changes.empty()) return before;
  std::vector<Row> rows;
  auto change = changes.begin();
  for (auto row = before.begin(); rows.size() < limit;) {
    if (change != changes.end() && (row == before.end() || change->key <= row->key)) {
      if (row != before.end() && change->key == row->key) ++row;
      if (change->value) rows.push_back({std::string(change->key), std::string(*change->value)});
      ++change;
    } else if (row != before.end()) {
      rows.push_back(std::move(*row++));
    } else {
      break;
    }
  }
  return rows;
}

std::string prefix_end(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (end.empty()) return "\xff\xff";  // no key starts so
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

std::unique_ptr<Store> open(const std::string& location, Opening opening) {
  return names_a_server(location) ? open_postgres(location, opening)
                                  : open_sqlite(location, opening);
}

std::string describe(const std::string& location) {
  return names_a_server(location) ? PostgresAddress(location).label : inert(location);
}

void check_format(std::string_view label, std::int64_t version) {
  if (version == kFormatVersion) return;
  fail(Fault::store, "the store {} has format {}, and this Writgate reads format {}; upgrade it",
       label, version, kFormatVersion);
}

}  // namespace wg::store
