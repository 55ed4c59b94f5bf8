#include "store/committer.hpp"

#include <atomic>
#include <thread>

#include "store/stores.hpp"

namespace wg::store {
namespace {

// Runs `work` from many threads that all arrive while a first commit is under way. Returns each
// one's error.
std::vector<std::string> run_as_a_crowd(Committer& committer, int size,
                                        const std::function<void(Draft&, int)>& work) {
  std::vector<std::string> errors(size);
  std::vector<std::thread> threads;
  std::atomic<int> arrived = 0;
  committer.run([&](Draft& /*draft*/) {
    for (int i = 0; i < size; ++i) {
      threads.emplace_back([&, i] {
        ++arrived;
        errors[i] = testing::error_of([&] { committer.run([&](Draft& own) { work(own, i); }); });
      });
    }
    while (arrived < size) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  });
  for (std::thread& thread : threads) thread.join();
  return errors;
}

void add_one(Draft& draft) {
  draft.put("n", std::to_string(std::stoi(draft.get("n").value_or("0")) + 1));
}

}  // namespace

TEST_CASE("callers that wait share a commit, and one that throws loses only its own changes") {
  const EitherStore store;
  std::atomic<int> commits = 0;
  Committer committer(*store.store, [&](const Batch& /*batch*/, auto /*took*/) { ++commits; });
  const auto errors = run_as_a_crowd(committer, 16, [](Draft& draft, int i) {
    add_one(draft);
    if (i % 4 == 0) fail(Fault::refused, "no");
  });
  for (int i = 0; i < 16; ++i) CHECK(errors[i] == (i % 4 == 0 ? "no" : "no error"));
  CHECK(store->read()->get("n") == "12");
  // In a shared store these callers conflict, and may then be committed one by one.
  CHECK(commits < (store->is_shared() ? 13 : 12));
}

TEST_CASE("a large crowd is split between commits, and each caller's work runs once") {
  const EitherStore store;
  std::atomic<int> commits = 0;
  Committer committer(*store.store, [&](const Batch& /*batch*/, auto /*took*/) { ++commits; });
  const auto errors =
      run_as_a_crowd(committer, 70, [](Draft& draft, int /*i*/) { add_one(draft); });
  CHECK(std::count(errors.begin(), errors.end(), "no error") == 70);
  CHECK(store->read()->get("n") == "70");
  CHECK(commits > 1);
}

TEST_CASE("when a shared commit fails, nobody in it is told that their work was stored") {
  const EitherStore store;
  store->write()->commit({.entries = {{0, "taken"}}});
  Committer committer(*store.store);
  const auto errors = run_as_a_crowd(committer, 8, [](Draft& draft, int i) {
    add_one(draft);
    if (i == 5) draft.append({0, "again"});
  });
  CHECK(errors[5] != "no error");
  CHECK(store->read()->get("n").value_or("0") ==
        std::to_string(std::count(errors.begin(), errors.end(), "no error")));
  committer.run([](Draft& draft) { draft.put("later", "works"); });
  CHECK(store->read()->get("later") == "works");
}

TEST_CASE("a caller's work is in the store by the time that it returns") {
  const EitherStore store;
  Committer committer(*store.store);
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, key = std::to_string(i)] {
      for (int round = 0; round < 20; ++round) {
        committer.run([&](Draft& draft) { draft.put(key, std::to_string(round)); }, {key});
        CHECK(store->read()->get(key) == std::to_string(round));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace wg::store
