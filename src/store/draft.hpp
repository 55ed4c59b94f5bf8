#pragma once

#include <map>
#include <memory_resource>

#include "store/sort_key.hpp"
#include "store/store.hpp"

namespace wg::store {

// Changes held in memory over a snapshot, and visible to its own reads. A row that many changes
// touch is read once and written once.
class Draft final : public Reader {
 public:
  explicit Draft(Reader& base) : base_(base) {}

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  void prefetch(const std::vector<std::string>& keys) override { base_.prefetch(keys); }
  std::optional<Time> now() override { return base_.now(); }

  void put(std::string_view key, std::string value) { change(key, std::move(value)); }
  void remove(std::string_view key) { change(key, std::nullopt); }
  void append(Entry entry) { entries_.push_back(std::move(entry)); }
  // Takes effect at the commit.
  void erase_evidence(std::uint64_t index) { erasures_.push_back(index); }

  // `undo` takes back all that was done since the last `keep`.
  void keep() noexcept;
  void undo() noexcept;

  // Borrows from the draft.
  [[nodiscard]] Batch batch() const;

 private:
  struct Cell {
    std::optional<std::string> value;
    bool changed = false;
  };
  using Cells = std::pmr::map<SortKey, Cell>;
  struct Earlier {
    Cells::iterator place;
    std::optional<Cell> cell;  // none if the draft did not know the row
  };

  void change(std::string_view key, std::optional<std::string> value);
  Cells::iterator add_cell(Cells::iterator before, std::string_view key, Cell&& cell);

  Reader& base_;
  std::pmr::monotonic_buffer_resource arena_;  // for the cells and their keys
  Cells cells_{&arena_};
  std::vector<Entry> entries_;
  std::vector<std::uint64_t> erasures_;
  std::vector<Earlier> history_;
  std::size_t kept_entries_ = 0;
  std::size_t kept_erasures_ = 0;
};

}  // namespace wg::store
