#include "store/sqlite_segment.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/sqlite_filter.hpp"
#include "store/sqlite_hash.hpp"

namespace wg::store {
namespace {

// Fills four of SQLite's overflow pages and the least that it keeps in the table's own page. It
// frees overflow pages without writing them.
constexpr std::size_t kRowBlockBytes = 16840;

struct StoredRow {
  std::size_t shared = 0;
  std::string_view rest_of_key;
  std::string_view value;
  static void fields(auto& s, auto&& f) { f(s.shared, s.rest_of_key, s.value); }
};

[[noreturn]] void fail_block() {
  fail(Fault::store, "a block of the store's rows is missing or damaged; restore a backup");
}

}  // namespace

std::string read_block(SqliteConnection& connection, std::uint64_t id) {
  auto select = connection.prepare("SELECT data FROM blocks WHERE id = ?");
  if (!select.bind(id).step()) fail_block();
  return std::string(select.bytes(0));
}

void write_block(SqliteConnection& connection, std::uint64_t id, std::string_view bytes) {
  connection.prepare("INSERT OR REPLACE INTO blocks VALUES (?, ?)").bind(id).bind(bytes).step();
}

void drop_blocks(SqliteConnection& connection, std::uint64_t first, std::uint64_t end) {
  connection.prepare("DELETE FROM blocks WHERE id >= ? AND id < ?").bind(first).bind(end).step();
}

Block::Block(std::string stored) : stored_(std::move(stored)) {
  const auto rows = unpack<std::vector<StoredRow>>(stored_);
  std::size_t total = 0;
  std::size_t before = 0;
  for (const StoredRow& row : rows) {
    if (row.shared > before) fail_block();
    before = row.shared + row.rest_of_key.size();
    total += before;
  }
  keys_.resize(total);
  rows_.reserve(rows.size());
  char* next = keys_.data();
  std::string_view key;
  for (const StoredRow& row : rows) {
    std::copy(row.rest_of_key.begin(), row.rest_of_key.end(),
              std::copy_n(key.begin(), row.shared, next));
    key = {next, row.shared + row.rest_of_key.size()};
    next += key.size();
    rows_.push_back({key, row.value});
  }
}

std::size_t Block::lower_bound(std::string_view key) const {
  return std::ranges::lower_bound(rows_, key, {}, &RowView::key) - rows_.begin();
}

std::size_t Block::memory() const {
  return stored_.size() + keys_.size() + rows_.size() * sizeof(RowView);
}

void BlockBuilder::add(RowView row) {
  const std::size_t shared =
      empty() ? 0 : std::ranges::mismatch(row.key, last_key_).in1 - row.key.begin();
  packer_(StoredRow{shared, row.key.substr(shared), row.value});
  size_ += row.key.size() - shared + row.value.size() + (row.value.size() < 128 ? 3 : 4);
  last_key_ = row.key;
  ++count_;
}

bool BlockBuilder::has_room_for(RowView row) const {
  return empty() || size_ + row.key.size() + row.value.size() + 8 <= kRowBlockBytes;
}

std::string BlockBuilder::finish() {
  size_ = 0;
  return pack(std::exchange(count_, 0)) + std::exchange(packer_, {}).take();
}

std::size_t Outline::lower_bound(std::string_view key) const {
  return std::ranges::lower_bound(blocks, key, {}, &Place::last_key) - blocks.begin();
}

SegmentWriter::SegmentWriter(SqliteConnection& connection, std::uint64_t level, std::uint64_t run)
    : connection_(connection),
      level_(level),
      run_(run),
      id_(connection.number("SELECT max(id) FROM segments") + 1) {}

void SegmentWriter::add(RowView row) {
  const std::string_view start = start_of(row.key);
  if (start_hashes_.empty()) first_key_ = row.key;
  if (start_hashes_.empty() || start != start_of(block_.last_key())) {
    start_hashes_.push_back(stored_hash(start));
  }
  if (start.size() < row.key.size()) key_hashes_.push_back(stored_hash(row.key));
  if (!block_.has_room_for(row)) finish_block();
  block_.add(row);
}

void SegmentWriter::finish_block() {
  const std::string bytes = block_.finish();
  outline_.blocks.push_back({outline_.blocks.size() + 1, block_.last_key()});
  write_block(connection_, block_id(id_, outline_.blocks.size()), bytes);
  size_ += bytes.size();
}

std::uint64_t SegmentWriter::write_filter(std::uint64_t first_block,
                                          const std::vector<std::uint64_t>& hashes) {
  const std::vector<std::string> pages = filter_pages(hashes);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    write_block(connection_, block_id(id_, first_block + i), pages[i]);
  }
  return pages.size();
}

std::size_t SegmentWriter::finish() {
  if (start_hashes_.empty()) return 0;
  finish_block();
  const std::uint64_t start_pages = write_filter(kStartFilterBlock, start_hashes_);
  const std::uint64_t key_pages = write_filter(kKeyFilterBlock, key_hashes_);
  write_block(connection_, block_id(id_, kOutlineBlock), pack(outline_.blocks));
  connection_.prepare("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
      .bind(id_)
      .bind(random_token())
      .bind(level_)
      .bind(run_)
      .bind(start_pages)
      .bind(key_pages)
      .bind(first_key_)
      .bind(block_.last_key())
      .step();
  return size_;
}

}  // namespace wg::store
