#include "store/draft.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "store/members.hpp"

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
        (!scan.label.empty() && !has_label(entry.labels, scan.label)) ||
        !has_members(entry.line, scan.members)) {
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

Sum number_in(const std::optional<std::string>& row) {
  const auto number = row ? Sum::parse(*row) : Sum();
  if (!number) fail(Fault::store, "a total in the store is damaged; run `writgate log verify`");
  return *number;
}

Sum Draft::added_to(std::string_view key) const {
  Sum added;
  for (auto [step, end] = additions_.equal_range(key); step != end; ++step) {
    added += step->second.amount;
  }
  return added;
}

Sum Draft::number(std::string_view key) {
  return is_shared() ? number_in(peek(key)) + added_to(key) : number_in(get(key));
}

void Draft::add(std::string_view key, const Sum& amount) {
  if (is_shared()) {
    new_additions_.push_back(additions_.emplace(key, Batch::Addition{.amount = amount}));
  } else if (const Sum sum = number(key) + amount; sum.sign() != 0) {
    put(key, sum.to_string());
  } else {
    remove(key);
  }
}

// Bounds outlast `undo`: whoever gave up did so because of what they read.
void Draft::require_at_least(std::string_view key, const Sum& bound) {
  if (is_shared()) additions_.emplace(key, Batch::Addition{.at_least = bound - added_to(key)});
}

void Draft::require_at_most(std::string_view key, const Sum& bound) {
  if (is_shared()) additions_.emplace(key, Batch::Addition{.at_most = bound - added_to(key)});
}

void Draft::keep() noexcept {
  new_additions_.clear();
  kept_removals_ = removals_.size();
  kept_queued_ = queued_.size();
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
  for (const auto& addition : new_additions_) additions_.erase(addition);
  new_additions_.clear();
  removals_.resize(kept_removals_);
  queued_.resize(kept_queued_);
  entries_.resize(kept_entries_);
  erasures_.resize(kept_erasures_);
}

Batch Draft::batch() const {
  Batch batch{
      .erasures = erasures_, .removals = removals_, .queued = {queued_.begin(), queued_.end()}};
  for (const auto& [key, step] : additions_) {
    if (batch.additions.empty() || batch.additions.back().key != key) {
      batch.additions.push_back({key});
    }
    Batch::Addition& whole = batch.additions.back();
    whole.amount += step.amount;
    if (step.at_least) whole.at_least = std::max(whole.at_least, step.at_least);
    if (step.at_most && (!whole.at_most || step.at_most < whole.at_most)) {
      whole.at_most = step.at_most;
    }
  }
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
