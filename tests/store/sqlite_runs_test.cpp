#include <deque>
#include <map>

#include "base/pack.hpp"
#include "store/sqlite_file.hpp"

namespace wg::store {
namespace {

using RowMap = std::map<std::string, std::string>;

struct GrowingRows : SqliteFile {
  // Short keys, series that share a long start, and one series that is removed from its front.
  std::string any_key() {
    switch (below(3)) {
      case 0:
        return bytes(below(3));
      case 1:
        return "s" + big_endian(below(300)) + std::string(below(2) * 8, 'x') + bytes(below(2));
      default:
        return "queue......." + big_endian(below(queued + 1));
    }
  }

  void question(Reader& reader, const RowMap& rows) {
    const std::string key = any_key();
    const auto there = rows.lower_bound(key);
    REQUIRE(reader.get(key).has_value() == rows.contains(key));
    if (there != rows.end()) REQUIRE(reader.get(there->first) == there->second);

    const std::string from = key.substr(0, below(20));
    const std::string to = below(2) == 0 ? prefix_end(from) : any_key();
    const std::size_t limit = below(2) == 0 ? 1 : below(60);
    std::vector<Row> wanted;
    for (auto row = rows.lower_bound(from);
         row != rows.end() && row->first < to && wanted.size() < limit; ++row) {
      wanted.push_back({row->first, row->second});
    }
    REQUIRE(reader.range(from, to, limit) == wanted);
  }

  void change(Store& writer, RowMap& rows) {
    std::map<std::string, std::optional<std::string>> changes;
    for (int i = 0; i < 40; ++i)
      changes[any_key()] = bytes(below(8) == 0 ? below(20000) : below(90));
    for (int i = 0; i < 10; ++i) changes[any_key()].reset();
    for (int i = 0; i < 20; ++i) changes["queue......." + big_endian(queued++)] = bytes(500);
    while (dequeued + 2000 < queued) changes["queue......." + big_endian(dequeued++)].reset();
    Batch batch;
    for (const auto& [key, value] : changes) {
      batch.rows.push_back({key, value});
      rows.erase(key);
      if (value) rows.emplace(key, *value);
    }
    std::ranges::shuffle(batch.rows, random);
    writer.write()->commit(batch);
  }

  std::uint64_t queued = 0;
  std::uint64_t dequeued = 0;
};

TEST_CASE_FIXTURE(GrowingRows, "rows read right through flushes, removals and half-done merges") {
  RowMap rows;
  std::deque<std::pair<std::unique_ptr<Reader>, RowMap>> snapshots;
  int half_done = 0;
  for (int step = 0; step < 300; ++step) {
    // A store's first commit flushes sooner.
    change(step % 4 == 0 ? *store : *open(path, Opening::existing), rows);
    if (step % 50 == 0) snapshots.emplace_back(store->read(), rows);
    if (snapshots.size() > 2) snapshots.pop_front();
    for (const auto& [reader, then] : snapshots) question(*reader, then);
    for (int i = 0; i < 5; ++i) question(*store->glance(), rows);
    half_done +=
        std::stoi(sql("SELECT count(*) > 0 FROM segments a, segments b"
                      " WHERE a.level = b.level + 1 AND a.run = b.run / 8"));
  }
  CHECK(half_done > 0);
  CHECK(sql("SELECT max(level) FROM segments") == "2");
  CHECK(std::stoi(sql("SELECT count(DISTINCT level || ' ' || run) FROM segments")) < 24);

  RowMap all;
  Batch clearing;
  for (const Row& row :
       open(path, Opening::existing)->read()->range("", "\xff\xff\xff", SIZE_MAX)) {
    clearing.rows.push_back({all.emplace(row.key, row.value).first->first, std::nullopt});
  }
  REQUIRE(all == rows);
  store->write()->commit(clearing);
  put_row(*store, "ballast", std::string(1 << 20, 'x'));
  CHECK(store->read()->range("", "\xff\xff\xff", SIZE_MAX).size() == 1);
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

TEST_CASE_FIXTURE(SqliteFile, "a block that is missing or damaged is an error, not an absent row") {
  put_row(*store, "k", std::string(1 << 20, 'x'));
  SUBCASE("missing") { CHECK(sql("DELETE FROM blocks WHERE id % 1024 = 1").empty()); }
  SUBCASE("its outline") { CHECK(sql("DELETE FROM blocks WHERE id % 1024 = 0").empty()); }
  SUBCASE("damaged") { CHECK(sql("UPDATE blocks SET data = x'01050000'").empty()); }
  CHECK_CONTAINS(testing::error_of([&] { open(path, Opening::existing)->read()->get("k"); }),
                 "damaged");
}

}  // namespace
}  // namespace wg::store
