#include "crypto/table_cache.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "crypto/signer.hpp"
#include "crypto/tables.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

using namespace std::chrono_literals;

std::string fresh_point() { return generate_memory_key(Algorithm::es256)->public_key().raw(); }

bool eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 60000 && !holds(); ++i) std::this_thread::sleep_for(1ms);
  return holds();
}

TEST_CASE("valid signatures earn a key its table, and forged ones do not" *
          doctest::skip(lacks_tables())) {
  const auto signer = generate_memory_key(Algorithm::es256);
  const auto stranger = generate_memory_key(Algorithm::es256);
  const PublicKey& key = signer->public_key();
  const std::string signature = signer->sign("text");
  std::atomic<int> right = 0;
  const auto use = [&] {
    for (int i = 0; i < 300; ++i) {
      right += !stranger->public_key().verify("text", signature) && key.verify("text", signature);
    }
  };
  std::thread other(use);
  use();
  other.join();
  CHECK(right == 600);
  CHECK(eventually([&] { return TableCache::shared().find(key.raw()) != nullptr; }));
  CHECK_FALSE(TableCache::shared().find(stranger->public_key().raw()));
  CHECK(key.verify("text", signature));
}

TEST_CASE("a full cache gives up only its least recently used table, once that is idle" *
          doctest::skip(lacks_tables())) {
  const std::vector<std::string> points{fresh_point(), fresh_point(), fresh_point()};
  TableCache busy(1, 1h);
  REQUIRE(busy.build(points[0]));
  CHECK_FALSE(busy.build(points[1]));
  CHECK(busy.find(points[0]));

  TableCache idle(2, 0s);
  CHECK((idle.build(points[0]) && idle.build(points[1]) && idle.find(points[0])));
  CHECK(idle.build(points[2]));
  CHECK(idle.find(points[0]));
  CHECK_FALSE(idle.find(points[1]));
}

// ThreadSanitizer ends a child that starts a thread, and AddressSanitizer's own locks can stay held
// in a child that was forked while one was starting.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr bool kChildMayStartThreads = false;
#elif defined(__has_feature)
constexpr bool kChildMayStartThreads =
    __has_feature(thread_sanitizer) + __has_feature(address_sanitizer) == 0;
#else
constexpr bool kChildMayStartThreads = true;
#endif

TEST_CASE("a child forked during a build builds its own tables, and can exit during one" *
          doctest::skip(!kChildMayStartThreads || lacks_tables())) {
  for (const auto delay : {0ms, 5ms}) {
    auto cache = std::make_unique<TableCache>(8, 1h);
    const std::vector<std::string> points{fresh_point(), fresh_point(), fresh_point()};
    cache->request(points[0]);
    std::this_thread::sleep_for(delay);
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);
      const bool built = eventually([&] {
        cache->request(points[1]);
        return cache->find(points[1]) != nullptr;
      });
      cache->request(points[2]);
      cache.reset();  // as the exit handler does
      _exit(built ? 0 : 1);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(eventually([&] { return cache->find(points[0]) != nullptr; }));
  }
}

}  // namespace
}  // namespace wg::crypto
