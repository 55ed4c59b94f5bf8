#include "store/sqlite_runs.hpp"

#include <algorithm>

#include "store/sqlite_hash.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kYoungBlocksMemory = std::size_t{4} << 20;

// `known` lends the outlines that are loaded.
std::vector<Run> read_runs(SqliteConnection& connection, const std::vector<Run>* known) {
  std::unordered_map<std::uint64_t, const Segment*> by_token;
  if (known != nullptr) {
    for (const Run& run : *known) {
      for (const Segment& segment : run.segments) by_token.emplace(segment.token, &segment);
    }
  }
  std::vector<Run> runs;
  auto select = connection.prepare(
      "SELECT id, token, level, run, first_key, last_key FROM segments ORDER BY id");
  while (select.step()) {
    const std::uint64_t level = select.number(2);
    const std::uint64_t number = select.number(3);
    auto run = std::ranges::find_if(
        runs, [&](const Run& other) { return other.level == level && other.number == number; });
    if (run == runs.end()) run = runs.insert(run, {level, number});
    const auto same = by_token.find(select.number(1));
    run->segments.push_back(
        {select.number(0), select.number(1), std::string(select.bytes(4)),
         std::string(select.bytes(5)),
         same != by_token.end() ? same->second->loaded : std::make_shared<Segment::Loaded>()});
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

Runs::Runs(SqliteConnection& connection, RunsCache& cache, std::uint64_t token)
    : connection_(connection), cache_(cache) {
  std::unique_lock lock(cache.mutex_);
  runs_ = cache.runs_;
  if (runs_ && cache.token_ == token) return;
  lock.unlock();
  runs_ = std::make_shared<const std::vector<Run>>(read_runs(connection, runs_.get()));
  lock.lock();
  cache.runs_ = runs_;
  cache.token_ = token;
}

const Outline& Runs::outline(const Segment& segment) const {
  Segment::Loaded& loaded = *segment.loaded;
  if (!loaded.is_ready) {
    auto outline = unpack<Outline>(read_block(connection_, block_id(segment.id, 0)));
    const std::lock_guard lock(cache_.mutex_);
    if (!loaded.is_ready) loaded.outline = std::move(outline);
    loaded.is_ready = true;
  }
  return loaded.outline;
}

std::shared_ptr<const Block> Runs::block(const Segment& segment, std::uint64_t number,
                                         Use use) const {
  const auto read = [&] {
    return std::make_shared<const Block>(read_block(connection_, block_id(segment.id, number)));
  };
  if (use == Use::once) return read();
  const std::uint64_t name = segment.token + number;
  std::unique_lock lock(cache_.mutex_);
  if (const auto young = cache_.young_.find(name); young != cache_.young_.end()) {
    return young->second;
  }
  std::shared_ptr<const Block> block;
  if (const auto old = cache_.old_.find(name); old != cache_.old_.end()) {
    block = old->second;
  } else {
    lock.unlock();
    block = read();
    lock.lock();
  }
  cache_.young_.emplace(name, block);
  cache_.young_memory_ += block->memory();
  if (cache_.young_memory_ > kYoungBlocksMemory) {
    cache_.old_ = std::exchange(cache_.young_, {});
    cache_.young_memory_ = 0;
  }
  return block;
}

std::optional<Runs::Found> Runs::find(const Run& run, std::string_view key,
                                      std::uint64_t hash) const {
  const auto segments = segments_from(run, key);
  if (segments.empty() || key < segments[0].first_key) return std::nullopt;
  const Outline& places = outline(segments[0]);
  if (!places.may_hold(hash)) return std::nullopt;
  const std::size_t place = places.lower_bound(key);
  if (place == places.blocks.size()) return std::nullopt;
  const std::uint64_t number = places.blocks[place].number;
  const auto holder = block(segments[0], number, Use::again);
  const std::size_t at = holder->lower_bound(key);
  if (at == holder->rows().size() || holder->rows()[at].key != key) return std::nullopt;
  return Found{segments.data(), number, holder, holder->rows()[at].value};
}

std::optional<std::string> Runs::get(std::string_view key) const {
  const std::uint64_t hash = stored_hash(key);
  for (const Run& run : *runs_) {
    if (const auto found = find(run, key, hash)) return std::string(found->value);
  }
  return std::nullopt;
}

RunsCursor::RunsCursor(const Runs& runs, std::span<const Run> newest_first, std::string_view from,
                       std::optional<std::string_view> to)
    : runs_(runs), from_(from), to_(to) {
  const std::string_view start = from.substr(0, Outline::kStartSize);
  if (to && start.size() == Outline::kStartSize && to->starts_with(start)) {
    start_hash_ = stored_hash(start);
  }
  for (const Run& run : newest_first) {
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
    const Outline& outline = runs_.outline(segment);
    const std::string_view from = std::max<std::string_view>(from_, segment.first_key);
    if (position.place) {
      ++*position.place;
    } else if (!start_hash_ || outline.may_hold(*start_hash_)) {
      position.place = outline.lower_bound(from);
    }
    if (position.place.value_or(SIZE_MAX) >= outline.blocks.size()) {
      position = {position.segments.subspan(1)};
    } else {
      position.block = runs_.block(segment, outline.blocks[*position.place].number,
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
