// SQLite on a disk that fails.
#include <array>
#include <filesystem>

#include "faults/faulty_disk.hpp"
#include "faults/trial.hpp"

namespace wg::testing {
namespace {

using Failing = FaultyDisk::Failing;

// One short life of a host, again and again from the same files.
class Rerun {
 public:
  Rerun() {
    trial.attempt(8);
    trial.gate.reset();
    std::filesystem::rename(trial.home, trial.folder / "start");
  }

  // A payment that a person approves, one that fails, a plain one, and one over the budget.
  static constexpr std::array kRefunds{2, 4, 6, 5};

  // Opens the gate, and gives how many of the refunds met an error.
  int live() {
    try {
      trial.reopen();
    } catch (const Error& error) {
      REQUIRE_MESSAGE(error.fault() == Fault::store, std::string(error.what()));
      return kRefunds.size();
    }
    return attempt_all();
  }
  int attempt_all() {
    int errors = 0;
    for (const int number : kRefunds) errors += int{trial.try_attempt(number) == "error"};
    return errors;
  }
  // With the disk well again, the gate has lost nothing and goes on.
  void require_recovery() {
    if (!trial.gate) trial.reopen();
    REQUIRE(attempt_all() == 0);
    REQUIRE(trial.attempt(16) == "execute");
    trial.audit();
  }

  // Calls `run` with each I/O call of that life in turn. A slice has the syncs, and ten others.
  void for_each_call(std::string_view fault, const std::function<void(FaultyDisk&, long)>& run) {
    long count = 0;
    std::vector<long> calls;
    from_the_start([&](FaultyDisk& disk) {
      REQUIRE(live() == 0);
      trial.gate.reset();
      count = disk.calls();
      if (!is_long_run()) calls = disk.syncs();
    });
    REQUIRE(count > 100);
    for (const long call : points_below(count, is_long_run() ? count : 10)) calls.push_back(call);
    for (const long call : calls) {
      CAPTURE(call);
      from_the_start([&](FaultyDisk& disk) { run(disk, call); });
    }
    show_figure(fmt::format("{}: at each of {} I/O calls", fault, count));
  }

  Trial trial;
  std::mt19937_64 random{seed()};

 private:
  void from_the_start(const std::function<void(FaultyDisk&)>& run) {
    std::filesystem::remove_all(trial.home);
    std::filesystem::copy(trial.folder / "start", trial.home);
    trial.clear_books();
    FaultyDisk disk;
    const std::shared_ptr<void> closing(nullptr, [&](void* /*none*/) { trial.gate.reset(); });
    run(disk);
  }
};

TEST_CASE_FIXTURE(Rerun, "an I/O call that fails costs at most its own request an error") {
  int errors = 0;
  for_each_call("one failure", [&](FaultyDisk& disk, long call) {
    disk.fail_at(call, Failing::once);
    const int failed = live();
    if (trial.gate) REQUIRE(failed <= 1);
    errors += failed;
    trial.gate.reset();
    disk.heal();
    require_recovery();
  });
  CHECK(errors > 0);
}

TEST_CASE_FIXTURE(Rerun, "an open gate goes on when a disk that kept failing comes back") {
  for_each_call("lasting failure", [&](FaultyDisk& disk, long call) {
    disk.fail_at(call, Failing::from_then_on);
    live();
    disk.heal();
    require_recovery();
  });
}

TEST_CASE_FIXTURE(Rerun, "a power cut loses unsynced writes, and no answer with them") {
  double chance = 0;
  SUBCASE("all of them") {}
  SUBCASE("some sectors") { chance = 0.9; }
  for_each_call("power cut", [&](FaultyDisk& disk, long call) {
    disk.fail_at(call, Failing::from_then_on);
    live();
    trial.gate.reset();
    disk.cut_power(chance, random);
    disk.heal();
    require_recovery();
  });
}

// A process that dies just before its sync leaves a whole commit in the page cache.
TEST_CASE_FIXTURE(Rerun, "a checkpoint covers nothing that a dead process left unsynced") {
  for_each_call("death, restart and power cut", [&](FaultyDisk& disk, long call) {
    disk.fail_at(call, Failing::from_then_on);
    live();
    trial.gate.reset();
    disk.heal();
    trial.reopen();
    trial.gate->ledger().checkpoints().write();
    disk.fail_at(0, Failing::from_then_on);
    trial.gate.reset();
    disk.cut_power(0, random);
    disk.heal();
    require_recovery();
  });
}

}  // namespace
}  // namespace wg::testing
