// A real file system that fills: a small tmpfs, which only a child process can see.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>
#include <fstream>

#include "faults/trial.hpp"

namespace wg::testing {
namespace {

void mount_small_disk(const std::string& path) {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(user == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) != 0) {
    fail_file("make", "a mount namespace");
  }
  if (user != 0) {
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
    std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
  }
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("small", path.c_str(), "tmpfs", 0, "size=96m") != 0) {
    fail_file("mount a tmpfs at", path);
  }
}

void fill_disk(const std::string& ballast, off_t room) {
  const Descriptor file = open_file(ballast, O_WRONLY | O_CREAT);
  const auto size = static_cast<off_t>(std::filesystem::space(ballast).available) - room;
  REQUIRE(posix_fallocate(file.get(), 0, size) == 0);
}

void fill_and_recover(const std::string& disk, bool on_postgres) {
  mount_small_disk(disk);
  std::optional<Postgres> server;
  if (on_postgres) server.emplace(disk);
  Trial trial(server ? server->new_store() : "gate.db", disk + "/gate");
  const int fills = extent(4, 40);
  int number = 0;
  for (int fill = 0; fill < fills; ++fill) {
    CAPTURE(fill);
    // Closing the gate removes SQLite's WAL, whose room it would otherwise use again.
    trial.reopen();
    fill_disk(disk + "/ballast", 12288 * fill);
    std::string error = "no error";
    for (const int end = number + 2000; error == "no error" && number < end; ++number) {
      error = error_of([&] { trial.attempt(number); });
    }
    REQUIRE_MESSAGE((contains(error, "disk is full") || contains(error, "No space left") ||
                     contains(error, "could not extend file")),
                    error);
    for (int again = number - 2; again < number + 3; ++again) trial.try_attempt(std::max(again, 0));
    // A checkpoint that cannot be written must leave the last one whole.
    error_of([&] { trial.gate->ledger().checkpoints().write(); });
    if (fill % 2 == 1) error_of([&] { trial.reopen(); });

    std::filesystem::remove(disk + "/ballast");
    // A server that could not extend its own write-ahead log has stopped.
    if (server && error_of([&] { server->sql("CHECKPOINT"); }) != "no error") {
      server->crash();
      server->start();
    }
    if (!trial.gate) trial.reopen();
    for (int again = number - 2; again < number + 3; ++again) trial.attempt(std::max(again, 0));
    number = (number / Trial::kPerCustomer + 2) * Trial::kPerCustomer;
    REQUIRE(trial.attempt(number++) == "execute");
  }
  const Tally tally = trial.audit();
  show_figure(fmt::format("full disk on {}: {} times, {} payments, {} writes cut short",
                          trial.store_name, fills, tally.paid, tally.unfinished));
}

TEST_CASE("a full disk is an error that names it, and the gate goes on when there is room") {
  bool on_postgres = false;
  SUBCASE("on SQLite") {}
  SUBCASE("on PostgreSQL") { on_postgres = true; }
  const TemporaryFolder disk;
  CHECK(end_of(start_child([&] { fill_and_recover(disk.path(), on_postgres); })) == "exit 0");
}

}  // namespace
}  // namespace wg::testing
