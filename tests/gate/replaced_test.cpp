// A store that is removed, replaced or put back while a gate is open on it.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace admin;
using namespace requests;
using namespace testing;

// A gate whose store can be set back to a copy.
struct Rewindable : Rig {
  Rewindable() : Rig(shop_policy(), On::sqlite) {}

  std::string copy_of_store() {
    gate.reset();
    std::string bytes = read_file(store, 1 << 24);
    reopen();
    return bytes;
  }

  // A host that has read, and has yet to write.
  void start_host() {
    gate.reset();
    reopen();
    ledger().read([](const View&) {});
  }

  // Keeps the file's inode, as `cp` does.
  void overwrite_store(const std::string& bytes) const {
    for (const char* suffix : {"-wal", "-shm"}) std::filesystem::remove(store + suffix);
    std::ofstream(store, std::ios::binary) << bytes;
  }

  std::string store = home + "/gate.db";
};

void fork_a_worker() {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  REQUIRE(waitpid(child, nullptr, 0) == child);
}

TEST_CASE("a gate that has only read refuses a store that was replaced or removed") {
  Rewindable rig;
  const std::string older = rig.copy_of_store();
  rig.pay({});
  rig.start_host();

  for (const char* suffix : {"-wal", "-shm"}) std::filesystem::remove(rig.store + suffix);
  SUBCASE("replaced") { replace_file(rig.store, older); }
  SUBCASE("removed") { std::filesystem::remove(rig.store); }
  const std::string error = error_of([&] { rig.submit({.id = "new", .order = "ord_2"}); });
  CHECK_CONTAINS(error, "removed or replaced");
}

TEST_CASE("after a fork, a store is compared with the checkpoint again" *
          doctest::test_suite("fork")) {
  Rewindable rig;
  const std::string older = rig.copy_of_store();
  rig.pay({});
  rig.start_host();
  fork_a_worker();

  SUBCASE("an older copy") {
    rig.overwrite_store(older);
    CHECK(told(rig.submit({})) == "rejected expired");
    rig.clock->advance(31s);
    CHECK(told(rig.submit({})) == "denied paused");
  }
  SUBCASE("another gate's") {
    Rewindable other;
    rig.overwrite_store(other.copy_of_store());
    CHECK_CONTAINS(error_of([&] { rig.submit({}); }), "no longer holds this gate");
  }
}

TEST_CASE("a forgotten envelope does not run again, though its id was known as denied") {
  Rewindable rig;
  const std::string first = rig.envelope({});
  CHECK(told(rig.send(first, {.status = "cancelled"})) == "denied not-refundable");
  const std::string older = rig.copy_of_store();
  rig.clock->advance(2s);
  const std::string second = rig.envelope({});
  rig.complete(rig.send(second).request);

  rig.gate.reset();
  rig.overwrite_store(older);
  rig.clock->advance(2s);
  rig.reopen();
  unpause(rig.ledger(), "", true, "tester");
  CHECK(told(rig.send(first)) == "denied not-refundable");
  CHECK(told(rig.send(second)) == "rejected expired");
}

}  // namespace
}  // namespace wg::gate
