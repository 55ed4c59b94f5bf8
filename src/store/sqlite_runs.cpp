#include "store/sqlite_runs.hpp"

#include <algorithm>
#include <array>

#include "store/sqlite_filter.hpp"
#include "store/sqlite_hash.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kYoungPartsMemory = std::size_t{6} << 20;

std::vector<Run> read_runs(SqliteConnection& connection) {
  std::vector<Run> runs;
  auto select = connection.prepare(
      "SELECT id, token, level, run, start_pages, key_pages, first_key, last_key FROM segments"
      " ORDER BY id");
  while (select.step()) {
    const std::uint64_t level = select.number(2);
    const std::uint64_t number = select.number(3);
    auto run = std::ranges::find_if(
        runs, [&](const Run& other) { return other.level == level && other.number == number; });
    if (run == runs.end()) run = runs.insert(run, {level, number});
    run->segments.push_back({select.number(0), select.number(1), select.number(4), select.number(5),
                             std::string(select.bytes(6)), std::string(select.bytes(7))});
  }
  std::ranges::sort(runs, [](const Run& a, const Run& b) {
    return a.level != b.level ? a.level < b.level : a.number > b.number;
  });
  return runs;
}

// Those that could hold `key` or a later one.
std::span<const Segment> segments_from(const Run& run, std::string_view key) {
  return {std::ranges::lower_bound(run.segments, key, {}, &Segment::last_key), run.segments.end()};
}

}  // namespace

struct RunsLayout {
  // A write reads several rows under each of a few starts, in three transactions.
  struct Sifted {
    std::array<char, kStartSize> start{};
    std::uint8_t size = UINT8_MAX;
    std::uint64_t holders = 0;
  };
  // All the rows from `from` to the last of them, or to `to` if it `is_whole`. A sliding window
  // asks for one row after another.
  struct Stretch {
    std::string from;
    std::string to;
    std::vector<Row> rows;
    bool is_whole = false;
  };
  struct Stretches {
    std::array<Stretch, 4> latest;
    std::size_t next = 0;
  };

  explicit RunsLayout(std::vector<Run> read) : runs(std::move(read)) {}

  const std::vector<Run> runs;
  std::mutex mutex;
  std::array<Sifted, 2048> sifted;       // by the hash of the start
  std::array<Stretches, 256> stretches;  // by the hash of `to`, since each agent has its window
};

Runs::Runs(SqliteConnection& connection, RunsCache& cache, std::uint64_t token)
    : connection_(connection), cache_(cache) {
  std::unique_lock lock(cache.mutex_);
  layout_ = cache.layout_;
  if (layout_ && cache.token_ == token) return;
  lock.unlock();
  layout_ = std::make_shared<RunsLayout>(read_runs(connection));
  lock.lock();
  cache.layout_ = layout_;
  cache.token_ = token;
}

std::span<const Run> Runs::newest_first() const { return layout_->runs; }

template <typename Part>
std::shared_ptr<const Part> Runs::cached(const Segment& segment, std::uint64_t number) const {
  const std::uint64_t name = segment.token + number;
  std::unique_lock lock(cache_.mutex_);
  if (const auto young = cache_.young_.find(name); young != cache_.young_.end()) {
    return std::static_pointer_cast<const Part>(young->second);
  }
  std::shared_ptr<const Part> part;
  if (const auto old = cache_.old_.find(name); old != cache_.old_.end()) {
    part = std::static_pointer_cast<const Part>(old->second);
  } else {
    lock.unlock();
    part = std::make_shared<const Part>(read_block(connection_, block_id(segment.id, number)));
    lock.lock();
  }
  cache_.young_.emplace(name, part);
  cache_.young_memory_ += part->memory();
  if (cache_.young_memory_ > kYoungPartsMemory) {
    cache_.old_ = std::exchange(cache_.young_, {});
    cache_.young_memory_ = 0;
  }
  return part;
}

std::shared_ptr<const Outline> Runs::outline(const Segment& segment) const {
  return cached<Outline>(segment, kOutlineBlock);
}

std::shared_ptr<const Block> Runs::block(const Segment& segment, std::uint64_t number,
                                         Use use) const {
  if (use == Use::again) return cached<Block>(segment, number);
  return std::make_shared<const Block>(read_block(connection_, block_id(segment.id, number)));
}

bool Runs::filter_passes(const Segment& segment, std::uint64_t first_block, std::uint64_t pages,
                         std::uint64_t hash) const {
  return cached<FilterPage>(segment, first_block + filter_page_of(hash, pages))->may_hold(hash);
}

std::uint64_t Runs::holders(std::string_view start) const {
  if (layout_->runs.empty()) return 0;
  auto& known = layout_->sifted.at(std::hash<std::string_view>()(start) % layout_->sifted.size());
  if (const std::lock_guard lock(layout_->mutex);
      known.size == start.size() && std::equal(start.begin(), start.end(), known.start.begin())) {
    return known.holders;
  }
  RunsLayout::Sifted found{.size = static_cast<std::uint8_t>(start.size())};
  std::ranges::copy(start, found.start.begin());
  const std::uint64_t hash = stored_hash(start);
  for (std::size_t place = 0; place < std::min<std::size_t>(layout_->runs.size(), 64); ++place) {
    for (const Segment& segment : segments_from(layout_->runs[place], start)) {
      if (start_of(segment.first_key) > start) break;
      if (!filter_passes(segment, kStartFilterBlock, segment.start_pages, hash)) continue;
      found.holders |= std::uint64_t{1} << place;
      break;
    }
  }
  const std::lock_guard lock(layout_->mutex);
  known = found;
  return found.holders;
}

bool Runs::is_among(const Run& run, std::uint64_t holders) const {
  const auto place = &run - layout_->runs.data();
  return place >= 64 || (holders >> place & 1) != 0;
}

bool Runs::may_hold(const Run& run, std::string_view start) const {
  return is_among(run, holders(start));
}

std::optional<Runs::Found> Runs::look_up(const Run& run, std::string_view key) const {
  const auto segments = segments_from(run, key);
  if (segments.empty() || key < segments[0].first_key) return std::nullopt;
  const Segment& segment = segments[0];
  if (key.size() > kStartSize &&
      !filter_passes(segment, kKeyFilterBlock, segment.key_pages, stored_hash(key))) {
    return std::nullopt;
  }
  const auto places = outline(segment);
  const std::size_t place = places->lower_bound(key);
  if (place == places->blocks.size()) return std::nullopt;
  const std::uint64_t number = places->blocks[place].number;
  const auto holder = block(segment, number, Use::again);
  const std::size_t at = holder->lower_bound(key);
  if (at == holder->rows().size() || holder->rows()[at].key != key) return std::nullopt;
  return Found{&segment, number, holder, holder->rows()[at].value};
}

std::optional<Runs::Found> Runs::find(const Run& run, std::string_view key) const {
  return may_hold(run, start_of(key)) ? look_up(run, key) : std::nullopt;
}

std::optional<std::string> Runs::get(std::string_view key) const {
  const std::uint64_t passed = holders(start_of(key));
  for (const Run& run : layout_->runs) {
    if (!is_among(run, passed)) continue;
    if (const auto found = look_up(run, key)) return std::string(found->value);
  }
  return std::nullopt;
}

std::optional<Row> Runs::first(std::string_view from, std::string_view to) const {
  constexpr std::size_t kReadAhead = 32;
  std::size_t wanted = 1;
  auto& [latest, next] =
      layout_->stretches.at(std::hash<std::string_view>()(to) % layout_->stretches.size());
  std::unique_lock lock(layout_->mutex);
  for (const RunsLayout::Stretch& known : latest) {
    if (known.to != to || known.from > from) continue;
    const auto row = std::ranges::lower_bound(known.rows, from, {}, &Row::key);
    if (row != known.rows.end()) return *row;
    if (known.is_whole) return std::nullopt;
    wanted = kReadAhead;
  }
  lock.unlock();
  RunsLayout::Stretch read{std::string(from), std::string(to)};
  for (RunsCursor cursor(*this, layout_->runs, from, to); cursor.row() != nullptr;
       cursor.advance()) {
    read.rows.push_back({std::string(cursor.row()->key), std::string(cursor.row()->value)});
    if (read.rows.size() == wanted) break;
  }
  read.is_whole = read.rows.size() < wanted;
  auto row = read.rows.empty() ? std::nullopt : std::optional(read.rows[0]);
  lock.lock();
  latest.at(next++ % latest.size()) = std::move(read);
  return row;
}

RunsCursor::RunsCursor(const Runs& runs, std::span<const Run> newest_first, std::string_view from,
                       std::optional<std::string_view> to)
    : runs_(runs), from_(from), to_(to) {
  const std::string_view start = start_of(from);
  const bool has_one_start = to && start.size() == kStartSize && to->starts_with(start);
  for (const Run& run : newest_first) {
    if (has_one_start && !runs.may_hold(run, start)) continue;
    Position position{segments_from(run, from)};
    if (settle(position)) positions_.push_back(std::move(position));
  }
  choose_least();
}

bool RunsCursor::settle(Position& position) const {
  while (!position.block || position.at == position.block->rows().size()) {
    if (position.segments.empty()) return false;
    const Segment& segment = position.segments[0];
    if (to_ && segment.first_key >= *to_) return false;
    const std::string_view from = std::max<std::string_view>(from_, segment.first_key);
    if (position.outline) {
      ++position.place;
    } else {
      position.outline = runs_.outline(segment);
      position.place = position.outline->lower_bound(from);
    }
    if (position.place >= position.outline->blocks.size()) {
      position = {position.segments.subspan(1)};
    } else {
      position.block = runs_.block(segment, position.outline->blocks[position.place].number,
                                   to_ ? Runs::Use::again : Runs::Use::once);
      position.at = position.block->lower_bound(from);
    }
  }
  return !to_ || position.row().key < *to_;
}

void RunsCursor::choose_least() {
  least_ = nullptr;
  for (const Position& position : positions_) {
    if (least_ == nullptr || position.row().key < least_->key) least_ = &position.row();
  }
}

void RunsCursor::advance() {
  // The position that `least_` lies in is the first with its key, so it moves last.
  for (std::size_t i = positions_.size(); i-- > 0;) {
    Position& position = positions_[i];
    const bool is_least = &position.row() == least_;
    if (!is_least && !same_text(position.row().key, least_->key)) continue;
    ++position.at;
    if (!settle(position)) positions_.erase(positions_.begin() + static_cast<std::ptrdiff_t>(i));
    if (is_least) break;
  }
  choose_least();
}

}  // namespace wg::store
