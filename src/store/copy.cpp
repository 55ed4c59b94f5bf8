#include "store/copy.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kCopyBytes = std::size_t{8} << 20;
constexpr std::size_t kCopyRows = 32768;

// What turns `old` into `wanted`. Both are in order, and the batch borrows from them.
Batch row_changes(const std::vector<Row>& old, const std::vector<Row>& wanted) {
  Batch batch;
  auto had = old.begin();
  for (const Row& row : wanted) {
    for (; had != old.end() && had->key < row.key; ++had) batch.rows.push_back({had->key, {}});
    const bool is_there = had != old.end() && had->key == row.key;
    if (!is_there || had->value != row.value) batch.rows.push_back({row.key, row.value});
    if (is_there) ++had;
  }
  for (; had != old.end(); ++had) batch.rows.push_back({had->key, {}});
  return batch;
}

// `to` may check a row of its own in each transaction, from what this process last saw of it.
void store_batch(Store& to, const Batch& batch) {
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (to.write()->commit(batch)) return;
  }
  fail(Fault::store, "another process keeps changing the store to copy into");
}

}  // namespace

bool is_empty(Reader& reader) {
  return reader.range("", prefix_end(""), 1).empty() && log_end(reader) == 0;
}

std::uint64_t log_end(Reader& reader) {
  std::uint64_t end = 0;
  reader.scan({.newest_first = true}, [&](const EntryView& entry) {
    end = entry.index + 1;
    return false;
  });
  return end;
}

std::uint64_t copy_entries(Reader& from, Store& to, std::uint64_t first,
                           const std::function<void(std::uint64_t)>& reached) {
  for (std::uint64_t count = 0;;) {
    std::vector<Entry> page;
    std::size_t bytes = 0;
    from.scan({.first = first, .with_evidence = true}, [&](const EntryView& entry) {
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
    store_batch(to, batch);
    count += page.size();
    first = page.back().index + 1;
    if (reached) reached(first);
  }
}

void copy_rows(Reader& from, Store& to, const std::vector<std::string_view>& except) {
  const std::string last = prefix_end("");
  for (std::string next; next != last;) {
    const std::vector<Row> page = from.range(next, last, kCopyRows);
    const std::string end = page.size() < kCopyRows ? last : page.back().key + '\0';
    const std::vector<Row> old = to.read()->range(next, end, std::numeric_limits<int>::max());
    Batch batch = row_changes(old, page);
    std::erase_if(batch.rows, [&](const Batch::Change& change) {
      return std::find(except.begin(), except.end(), change.key) != except.end();
    });
    if (!batch.rows.empty()) store_batch(to, batch);
    next = end;
  }
}

std::uint64_t copy(Reader& from, Store& to) {
  if (!is_empty(*to.read())) fail(Fault::refused, "the store to copy into is not empty");
  const std::uint64_t count = copy_entries(from, to, 0);
  copy_rows(from, to);
  return count;
}

}  // namespace wg::store
