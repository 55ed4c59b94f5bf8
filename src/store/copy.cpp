#include "store/copy.hpp"

#include "base/error.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kCopyBytes = std::size_t{8} << 20;
constexpr std::size_t kCopyRows = 32768;

bool is_empty(Reader& reader) {
  bool empty = reader.range("", prefix_end(""), 1).empty();
  reader.scan({}, [&](const EntryView& /*entry*/) { return empty = false; });
  return empty;
}

std::uint64_t copy_entries(Reader& from, Store& to) {
  std::uint64_t count = 0;
  for (std::uint64_t next = 0;;) {
    std::vector<Entry> page;
    std::size_t bytes = 0;
    from.scan({.first = next, .with_evidence = true}, [&](const EntryView& entry) {
      page.push_back({entry.index, std::string(entry.line), std::string(entry.labels),
                      std::string(entry.evidence)});
      bytes += sizeof(Entry) + entry.line.size() + entry.evidence.size();
      return bytes < kCopyBytes;
    });
    if (page.empty()) return count;
    Batch batch;
    for (const Entry& entry : page) {
      batch.entries.push_back({entry.index, entry.line, entry.labels, entry.evidence});
    }
    to.write()->commit(batch);
    count += page.size();
    next = page.back().index + 1;
  }
}

void copy_rows(Reader& from, Store& to) {
  for (std::string next;;) {
    const std::vector<Row> page = from.range(next, prefix_end(""), kCopyRows);
    if (page.empty()) return;
    Batch batch;
    for (const Row& row : page) batch.rows.push_back({row.key, row.value});
    to.write()->commit(batch);
    next = page.back().key + '\0';
  }
}

}  // namespace

std::uint64_t copy(Reader& from, Store& to) {
  if (!is_empty(*to.read())) fail(Fault::refused, "the store to copy into is not empty");
  const std::uint64_t count = copy_entries(from, to);
  copy_rows(from, to);
  return count;
}

}  // namespace wg::store
