#include "store/draft.hpp"

#include <algorithm>
#include <utility>

namespace wg::store {

Draft::Cells::iterator Draft::add_cell(Cells::iterator before, std::string_view key, Cell&& cell) {
  auto* kept = static_cast<char*>(arena_.allocate(key.size(), 1));
  key.copy(kept, key.size());
  return cells_.emplace_hint(before, SortKey({kept, key.size()}), std::move(cell));
}

std::optional<std::string> Draft::get(std::string_view key) {
  auto place = cells_.lower_bound(SortKey(key));
  if (place == cells_.end() || place->first.text != key) {
    place = add_cell(place, key, {base_.get(key)});
  }
  return place->second.value;
}

std::vector<Row> Draft::range(std::string_view from, std::string_view to, std::size_t limit) {
  std::vector<Batch::Change> changes;
  std::size_t present = 0;
  for (auto place = cells_.lower_bound(SortKey(from));
       place != cells_.end() && place->first.text < to && present < limit; ++place) {
    if (!place->second.changed) continue;
    changes.push_back({place->first.text, place->second.value});
    if (place->second.value) ++present;
  }
  return changed_range(changes, limit,
                       [&](std::size_t count) { return base_.range(from, to, count); });
}

void Draft::scan(const Scan& scan, const Visitor& visit) {
  bool going = true;
  const auto scan_stored = [&] {
    if (!going || (!entries_.empty() && scan.first >= entries_.front().index)) return;
    base_.scan(scan, [&](const EntryView& entry) { return going = visit(entry); });
  };
  if (!scan.newest_first) scan_stored();
  for (std::size_t i = 0, count = entries_.size(); going && i < count; ++i) {
    const Entry& entry = entries_[scan.newest_first ? count - 1 - i : i];
    if (entry.index < scan.first || entry.index >= scan.end || !scan.admits(entry.line) ||
        entry.labels.find(scan.label) == std::string::npos) {
      continue;
    }
    going =
        visit(scan.with_evidence ? EntryView{entry.index, entry.line, entry.labels, entry.evidence}
                                 : EntryView{entry.index, entry.line});
  }
  if (scan.newest_first) scan_stored();
}

void Draft::change(std::string_view key, std::optional<std::string> value) {
  // Room comes first, so that no change is ever made that `undo` does not know of.
  if (history_.size() == history_.capacity()) history_.reserve(history_.size() * 2 + 16);
  Cell cell{std::move(value), true};
  const auto place = cells_.lower_bound(SortKey(key));
  if (place != cells_.end() && place->first.text == key) {
    history_.push_back({place, std::exchange(place->second, std::move(cell))});
  } else {
    history_.push_back({add_cell(place, key, std::move(cell)), std::nullopt});
  }
}

void Draft::keep() noexcept {
  history_.clear();
  kept_entries_ = entries_.size();
  kept_erasures_ = erasures_.size();
}

void Draft::undo() noexcept {
  for (; !history_.empty(); history_.pop_back()) {
    Earlier& earlier = history_.back();
    if (earlier.cell) {
      earlier.place->second = std::move(*earlier.cell);
    } else {
      cells_.erase(earlier.place);
    }
  }
  entries_.resize(kept_entries_);
  erasures_.resize(kept_erasures_);
}

Batch Draft::batch() const {
  Batch batch{.erasures = erasures_};
  batch.rows.reserve(cells_.size());
  for (const auto& [key, cell] : cells_) {
    if (cell.changed) batch.rows.push_back({key.text, cell.value});
  }
  for (const Entry& entry : entries_) {
    batch.entries.push_back({entry.index, entry.line, entry.labels, entry.evidence});
  }
  return batch;
}

}  // namespace wg::store
