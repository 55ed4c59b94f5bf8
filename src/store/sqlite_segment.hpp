#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/pack.hpp"
#include "store/sqlite_connection.hpp"

// A segment is a stretch of a sorted run. Its rows are in blocks of about 16 KB, and its outline
// says which block holds which keys. It has two filters: one of its keys, and a much smaller one of
// their starts. All of these are rows of the table `blocks`.
namespace wg::store {

// The rows of one request or resource have one start, so one look at a filter rules them all out.
constexpr std::size_t kStartSize = 12;
constexpr std::string_view start_of(std::string_view key) { return key.substr(0, kStartSize); }

// The numbers of a segment's parts. Its blocks of rows are from 1.
constexpr std::uint64_t kOutlineBlock = 0;
constexpr std::uint64_t kStartFilterBlock = 512;
constexpr std::uint64_t kKeyFilterBlock = 768;
constexpr std::uint64_t block_id(std::uint64_t segment, std::uint64_t number) {
  return segment << 10 | number;
}
std::string read_block(SqliteConnection& connection, std::uint64_t id);
void write_block(SqliteConnection& connection, std::uint64_t id, std::string_view bytes);
// Those from `first` to before `end`.
void drop_blocks(SqliteConnection& connection, std::uint64_t first, std::uint64_t end);

struct RowView {
  std::string_view key;
  std::string_view value;
};

class Block {
 public:
  explicit Block(std::string stored);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  [[nodiscard]] const std::vector<RowView>& rows() const { return rows_; }
  [[nodiscard]] std::size_t lower_bound(std::string_view key) const;
  [[nodiscard]] std::size_t memory() const;

 private:
  std::string stored_;
  std::string keys_;
  std::vector<RowView> rows_;
};

// Takes rows in order. A key is stored without the start that it shares with the one before.
class BlockBuilder {
 public:
  void add(RowView row);
  [[nodiscard]] bool has_room_for(RowView row) const;
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] const std::string& last_key() const { return last_key_; }
  std::string finish();  // and starts again

 private:
  Packer packer_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
  std::string last_key_;
};

struct Outline {
  struct Place {
    std::uint64_t number = 0;
    std::string last_key;
    static void fields(auto& s, auto&& f) { f(s.number, s.last_key); }
  };

  Outline() = default;
  explicit Outline(const std::string& stored) : blocks(unpack<std::vector<Place>>(stored)) {}

  // The place of the first block that could hold `key` or a later one.
  [[nodiscard]] std::size_t lower_bound(std::string_view key) const;
  [[nodiscard]] std::size_t memory() const { return blocks.size() * 2 * sizeof(Place); }

  std::vector<Place> blocks;
};

// Takes rows in order, and stores them as one new segment, or none if it is given none.
class SegmentWriter {
 public:
  // Bounds the pause for one step of a merge.
  static constexpr std::size_t kFullSize = std::size_t{3} << 19;

  SegmentWriter(SqliteConnection& connection, std::uint64_t level, std::uint64_t run);
  void add(RowView row);
  [[nodiscard]] bool is_full() const { return size_ >= kFullSize; }
  // Returns how many bytes it stored.
  std::size_t finish();

 private:
  void finish_block();
  // Returns how many pages it has.
  std::uint64_t write_filter(std::uint64_t first_block, const std::vector<std::uint64_t>& hashes);

  SqliteConnection& connection_;
  const std::uint64_t level_;
  const std::uint64_t run_;
  const std::uint64_t id_;
  BlockBuilder block_;
  Outline outline_;
  std::vector<std::uint64_t> start_hashes_;
  std::vector<std::uint64_t> key_hashes_;  // of those that are longer than their start
  std::string first_key_;
  std::size_t size_ = 0;
};

}  // namespace wg::store
