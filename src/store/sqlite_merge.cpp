#include "store/sqlite_merge.hpp"

#include <algorithm>
#include <map>

#include "store/sqlite_hash.hpp"

namespace wg::store {
namespace {

constexpr std::uint64_t kMergedBits = 3;  // eight runs make one

void drop_segment(SqliteConnection& connection, const Segment& segment) {
  drop_blocks(connection, block_id(segment.id, 0), block_id(segment.id + 1, 0));
  connection.prepare("DELETE FROM segments WHERE id = ?").bind(segment.id).step();
}

// By block, the keys to take out of it, in order.
using Doomed = std::map<std::uint64_t, std::vector<std::string_view>>;

void remove_from_segment(SqliteConnection& connection, const Runs& runs, const Segment& segment,
                         const Doomed& doomed) {
  Outline outline = *runs.outline(segment);
  const std::size_t count = outline.blocks.size();
  for (const auto& entry : doomed) {
    const std::uint64_t number = entry.first;
    const auto block = runs.block(segment, number, Runs::Use::again);
    BlockBuilder kept;
    for (const RowView& row : block->rows()) {
      if (!std::ranges::binary_search(entry.second, row.key)) kept.add(row);
    }
    const std::uint64_t id = block_id(segment.id, number);
    if (kept.empty()) {
      drop_blocks(connection, id, id + 1);
      std::erase_if(outline.blocks, [&](const auto& place) { return place.number == number; });
    } else {
      write_block(connection, id, kept.finish());
    }
  }
  if (outline.blocks.empty()) return drop_segment(connection, segment);
  if (outline.blocks.size() < count) {
    write_block(connection, block_id(segment.id, kOutlineBlock), pack(outline.blocks));
  }
  connection.prepare("UPDATE segments SET token = ? WHERE id = ?")
      .bind(random_token())
      .bind(segment.id)
      .step();
}

void remove_rows(SqliteConnection& connection, const Runs& runs,
                 const std::vector<Batch::Change>& changes) {
  std::map<const Segment*, Doomed> segments;
  for (const Batch::Change& change : changes) {
    if (change.value) continue;
    for (const Run& run : runs.newest_first()) {
      const auto found = runs.find(run, change.key);
      if (found) segments[found->segment][found->number].push_back(change.key);
    }
  }
  for (const auto& [segment, doomed] : segments) {
    remove_from_segment(connection, runs, *segment, doomed);
  }
}

// The oldest runs of the lowest level whose flushes have all been made. The merges that make those
// runs would be due too, and lower, so they are over.
std::span<const Run> due_for_merging(std::span<const Run> runs, std::uint64_t flushes) {
  while (!runs.empty()) {
    const std::uint64_t level = runs[0].level;
    const auto end = std::ranges::find_if(runs, [&](const Run& run) { return run.level != level; });
    const std::uint64_t merged = std::prev(end)->number >> kMergedBits;
    if (level < 20 && merged < flushes >> (kMergedBits * (level + 1))) {
      return {std::find_if(runs.begin(), end,
                           [&](const Run& run) { return run.number >> kMergedBits == merged; }),
              end};
    }
    runs = {end, runs.end()};
  }
  return {};
}

// Leaves only the rows from `next` on, or none.
void trim_run(SqliteConnection& connection, const Runs& runs, const Run& run, const RowView* next) {
  for (const Segment& segment : run.segments) {
    if (next != nullptr && segment.first_key >= next->key) return;
    const auto outline = runs.outline(segment);
    const std::size_t place = next != nullptr ? outline->lower_bound(next->key) : SIZE_MAX;
    if (place >= outline->blocks.size()) {
      drop_segment(connection, segment);
      continue;
    }
    drop_blocks(connection, block_id(segment.id, 1),
                block_id(segment.id, outline->blocks[place].number));
    connection.prepare("UPDATE segments SET first_key = ? WHERE id = ?")
        .bind(next->key)
        .bind(segment.id)
        .step();
  }
}

}  // namespace

void flush_rows(SqliteConnection& connection, RunsCache& cache, RunsVersion& version,
                const std::vector<Batch::Change>& changes) {
  remove_rows(connection, Runs(connection, cache, version.token), changes);
  for (auto change = changes.begin(); change != changes.end();) {
    SegmentWriter writer(connection, 0, version.flushes);
    for (; change != changes.end() && !writer.is_full(); ++change) {
      if (change->value) writer.add({change->key, *change->value});
    }
    writer.finish();
  }
  version = {version.flushes + 1, random_token()};
}

// Each step moves the first rows of the old runs to the end of the new one. So no key is in both,
// and the order of runs holds between steps.
void merge_runs(SqliteConnection& connection, RunsCache& cache, RunsVersion& version,
                std::size_t bytes) {
  for (std::size_t written = 0; written < bytes;) {
    const Runs runs(connection, cache, version.token);
    const auto old = due_for_merging(runs.newest_first(), version.flushes);
    if (old.empty()) return;
    SegmentWriter writer(connection, old[0].level + 1, old[0].number >> kMergedBits);
    RunsCursor cursor(runs, old, "", std::nullopt);
    for (; cursor.row() != nullptr && !writer.is_full(); cursor.advance())
      writer.add(*cursor.row());
    written += std::max(writer.finish(), SegmentWriter::kFullSize / 4);
    for (const Run& run : old) trim_run(connection, runs, run, cursor.row());
    version.token = random_token();
  }
}

}  // namespace wg::store
