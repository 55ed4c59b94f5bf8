// From the call to the result, for a program that prints one document and ends.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <writgate/writgate.hpp>

#include "base/file.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

void sandbox_start(benchmark::State& state) {
  while (state.KeepRunning()) {
    require(writgate::run_in_sandbox(R"({"command": ["/bin/echo", "{}"], "schema": {}})").ok(),
            "the sandbox gave no output");
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(sandbox_start)->UseRealTime()->Unit(benchmark::kMillisecond);

// At its quickest: with no network to set up, and no cgroup.
void runsc_do(benchmark::State& state) {
  const TemporaryFolder folder;
  std::vector<std::string> words{"runsc",
                                 "--root=" + folder.path(),
                                 "--rootless",
                                 "--network=none",
                                 "--ignore-cgroups",
                                 "do",
                                 "/bin/echo",
                                 "{}"};
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  while (state.KeepRunning()) {
    pid_t child = 0;
    int status = -1;
    require(posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments.data(), environ) == 0 &&
                waitpid(child, &status, 0) == child && status == 0,
            "runsc do failed");
  }
  posix_spawn_file_actions_destroy(&quiet);
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(runsc_do)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wg::bench
