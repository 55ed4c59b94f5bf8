#include <deque>

#include "store/model.hpp"
#include "store/sqlite_connection.hpp"

namespace wg::store {
namespace {

struct TwoOpenings {
  [[nodiscard]] std::int64_t journalled() const {
    return SqliteConnection(path).number("SELECT count(*) FROM commits");
  }

  TemporaryFolder folder;
  std::string path = folder / "gate.db";
  std::array<std::unique_ptr<Store>, 2> stores{open(path, Opening::create),
                                               open(path, Opening::existing)};
};

TEST_CASE("readers keep their snapshots while two openings extend and flush the journal") {
  const TwoOpenings file;
  Model model;
  std::deque<std::pair<std::unique_ptr<Reader>, Model>> snapshots;
  int flushes = 0;
  const std::string ballast(200'000, 'x');
  CHECK(rc::check([&] {
    for (int step = 0; step < 3; ++step) {
      const std::string key = Model::random_text(), value = Model::random_text();
      Batch batch{.rows = {{key, value}}};
      if (*rc::gen::inRange(0, 3) == 0) batch.rows[0].value.reset();
      model.apply(batch);
      // Past the keys that the model asks about.
      if (*rc::gen::inRange(0, 4) == 0) batch.rows.push_back({"\xfe\xfe\xfe", ballast});
      file.stores[*rc::gen::arbitrary<bool>()]->write()->commit(batch);
      if (file.journalled() == 1) ++flushes;

      snapshots.emplace_back(file.stores[*rc::gen::arbitrary<bool>()]->read(), model);
      if (snapshots.size() > 8) snapshots.pop_front();
      for (const auto& [reader, then] : snapshots) then.question(*reader);
    }
  }));
  CHECK(flushes > 5);
}

TEST_CASE("a journal that was put back and went another way is not mistaken for the known one") {
  const TwoOpenings file;
  auto& [first, second] = file.stores;
  put_row(*first, "k", "kept");
  put_row(*first, "k", "lost");
  REQUIRE(file.journalled() == 3);
  CHECK(first->read()->get("k") == "lost");

  SqliteConnection(file.path).script("DELETE FROM commits WHERE number = 3");
  put_row(*second, "other", "new");
  SUBCASE("at the same length") {}
  SUBCASE("and grew longer") { put_row(*second, "more", "new"); }
  CHECK(first->read()->get("k") == "kept");
  CHECK(first->read()->get("other") == "new");
}

TEST_CASE("a journal with a commit missing or damaged is an error, not an older state") {
  const TwoOpenings file;
  for (const char* value : {"1", "2", "3", "4"}) put_row(*file.stores[0], "k", value);
  SUBCASE("missing") { SqliteConnection(file.path).script("DELETE FROM commits WHERE number = 2"); }
  SUBCASE("all missing") { SqliteConnection(file.path).script("DELETE FROM commits"); }
  SUBCASE("damaged") { SqliteConnection(file.path).script("UPDATE commits SET changes = x'05'"); }
  CHECK_THROWS_AS(file.stores[1]->read()->get("k"), Error);
}

}  // namespace
}  // namespace wg::store
