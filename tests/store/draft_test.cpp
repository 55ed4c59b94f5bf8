#include "store/draft.hpp"

#include "store/model.hpp"

namespace wg::store {

TEST_CASE("a draft reads as the store will once it is committed, through any keeps and undos") {
  const auto store = open_scratch();
  Model stored;
  CHECK(rc::check([&] {
    const auto transaction = store->write();
    Draft draft(*transaction);
    Model kept = stored;
    Model model = stored;
    for (int step = 0; step < 20; ++step) {
      const std::string key = Model::random_text();
      switch (*rc::gen::resize(100, rc::gen::inRange(0, 7))) {
        case 0:
          draft.keep();
          kept = model;
          break;
        case 1:
          draft.undo();
          model = kept;
          break;
        case 2:
          draft.append(model.entries.emplace_back(model.random_entry(0)));
          break;
        case 3:
        case 4:
          draft.remove(key);
          model.rows.erase(key);
          break;
        default:
          draft.put(key, model.rows[key] = Model::random_text());
      }
      model.question(draft);
    }
    transaction->commit(draft.batch());
    stored = model;
  }));
  CHECK(store->read()->range("", prefix_end(""), 1000).size() == stored.rows.size());
}

TEST_CASE("a draft writes each changed row once, and nothing that it only read or undid") {
  const auto store = open_scratch();
  put_row(*store, "read", "1");
  const auto transaction = store->write();
  Draft draft(*transaction);
  CHECK(draft.get("read") == "1");
  draft.put("k", "1");
  draft.put("k", "2");
  draft.erase_evidence(3);
  draft.keep();
  draft.put("read", "2");
  draft.erase_evidence(4);
  draft.undo();
  const Batch batch = draft.batch();
  REQUIRE(batch.rows.size() == 1);
  CHECK(batch.rows[0].value == "2");
  CHECK(batch.erasures == std::vector<std::uint64_t>{3});
}

}  // namespace wg::store
