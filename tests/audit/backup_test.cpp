#include "audit/backup.hpp"

#include <filesystem>
#include <thread>

#include "admin/brake.hpp"
#include "audit/history.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

TEST_CASE("a backup that is copied into place by hand starts paused too") {
  Rig rig;
  audit::back_up(rig.ledger(), rig.folder / "backup");
  rig.gate.reset();
  std::filesystem::rename(rig.folder / "backup", rig.home + "/gate.db");
  rig.reopen();
  rig.clock->advance(admin::wait_after_restore(rig.ledger()));
  CHECK(told(rig.submit({})) == "denied paused");
}

TEST_CASE("a backup that is taken while others write is whole") {
  const Rig rig;
  std::atomic<int> paid = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (int n = 1; !stop.stop_requested(); ++n, ++paid) {
      rig.pay({fmt::format("id-{}", n), "1", fmt::format("ord_{}", n)});
    }
  });
  for (int round = 1; round <= 3; ++round) {
    while (paid < 3 * round) std::this_thread::sleep_for(1ms);
    const std::string file = rig.folder / fmt::format("backup-{}", round);
    const json::Value size = audit::back_up(rig.ledger(), file).at("size");
    const json::Value report =
        audit::verify_gate(gate::open_copy(rig.home, file)->ledger(), std::nullopt, {});
    CHECK(finding(report) == "ok");
    CHECK(report.at("size") == size);
  }
}

TEST_CASE("a backup overwrites nothing") {
  const Rig rig;
  create_file(rig.folder / "backup", "precious");
  CHECK_CONTAINS(error_of([&] { audit::back_up(rig.ledger(), rig.folder / "backup"); }), "exists");
  CHECK(slurp(rig.folder / "backup") == "precious");
}
