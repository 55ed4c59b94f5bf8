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
  explicit Draft(Transaction& base) : base_(base), shared_(base.is_shared() ? &base : nullptr) {}

  std::optional<std::string> get(std::string_view key) override;
  std::vector<Row> range(std::string_view from, std::string_view to, std::size_t limit) override;
  void scan(const Scan& scan, const Visitor& visit) override;
  void prefetch(const std::vector<std::string>& keys) override { base_.prefetch(keys); }
  void prefetch_first(const std::vector<std::pair<std::string, std::string>>& ranges) override {
    base_.prefetch_first(ranges);
  }
  std::optional<Time> now() override { return base_.now(); }

  // As in Transaction. Over a shared store, `peek` and `latest` do not show the draft's changes.
  [[nodiscard]] bool is_shared() const { return shared_ != nullptr; }
  void presume_absent(const std::vector<std::string>& keys) {
    if (is_shared()) shared_->presume_absent(keys);
  }
  std::optional<std::string> peek(std::string_view key) {
    return is_shared() ? shared_->peek(key) : get(key);
  }
  Reader& latest() { return is_shared() ? shared_->latest() : *this; }

  // Number rows (see Batch::Addition), which nothing else may read or change. Over a shared store
  // `number` is a guess, and only the bounds that are then required of it are checked.
  Sum number(std::string_view key);
  void add(std::string_view key, const Sum& amount);
  [[nodiscard]] Sum added_to(std::string_view key) const;  // by this draft, over a shared store
  void require_at_least(std::string_view key, const Sum& bound);
  void require_at_most(std::string_view key, const Sum& bound);

  void put(std::string_view key, std::string value) { change(key, std::move(value)); }
  void remove(std::string_view key) { change(key, std::nullopt); }
  void append(Entry entry) { entries_.push_back(std::move(entry)); }
  // These take effect at the commit.
  void erase_evidence(std::uint64_t index) { erasures_.push_back(index); }
  void remove_entry(std::uint64_t index) { removals_.push_back(index); }
  void enqueue(std::string value) { queued_.push_back(std::move(value)); }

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
  Transaction* const shared_ = nullptr;
  std::pmr::monotonic_buffer_resource arena_;  // for the cells and their keys
  Cells cells_{&arena_};
  std::vector<Entry> entries_;
  std::vector<std::uint64_t> erasures_;
  std::vector<std::uint64_t> removals_;
  std::vector<std::string> queued_;
  // Each addition, and each bound on what the store holds, in the order that they were made.
  std::multimap<std::string, Batch::Addition, std::less<>> additions_;
  std::vector<decltype(additions_)::iterator> new_additions_;
  std::vector<Earlier> history_;
  std::size_t kept_entries_ = 0;
  std::size_t kept_erasures_ = 0;
  std::size_t kept_removals_ = 0;
  std::size_t kept_queued_ = 0;
};

// The value of a number row.
Sum number_in(const std::optional<std::string>& row);

}  // namespace wg::store
