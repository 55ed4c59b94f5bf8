// Runs beside the rest of a host process.
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "jobs.hpp"

namespace wg::sandbox {
namespace {

TEST_CASE("runs are concurrent, and leave no descriptor or child") {
  const auto open_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_descriptors();
  std::vector<std::future<Result>> runs;
  runs.reserve(6);
  for (int i = 0; i < 6; ++i) {
    runs.push_back(
        std::async(std::launch::async, run_any,
                   shell(fmt::format("echo {} >> /tmp/mine; sleep 0.2; cat /tmp/mine", i))));
  }
  for (int i = 0; i < 6; ++i) CHECK(runs[i].get().output == json::Value(i));
  CHECK(open_descriptors() == before);
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("a host that ignores SIGCHLD still gets the exit status") {
  const auto previous = signal(SIGCHLD, SIG_IGN);
  CHECK(run_any(shell("exit 3")).exit_code == 3);
  signal(SIGCHLD, previous);
}

}  // namespace
}  // namespace wg::sandbox
