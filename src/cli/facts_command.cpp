#include "facts_command.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "verb.hpp"

namespace writgate::cli {
namespace {

// In place of a pipe, which would stall on a command that does not read all its input.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : number_(memfd_create("facts", MFD_CLOEXEC)) {
    if (number_ < 0 || pwrite(number_, content.data(), content.size(), 0) != std::ssize(content)) {
      throw std::system_error(errno, std::generic_category(), "cannot pass the request on");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(number_); }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace

FactsReply run_facts_command(const std::string& command, std::string_view request) {
  const MemoryFile input(std::string(request) + "\n");
  const MemoryFile output("");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  const std::array<const char*, 4> argv{"sh", "-c", command.c_str(), nullptr};
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, "/bin/sh", &actions, nullptr, const_cast<char**>(argv.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), "cannot run /bin/sh");

  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFEXITED(status)) {
    wrong_call("the --facts-from command did not finish, so nothing was decided");
  }
  if (WEXITSTATUS(status) != 0 && WEXITSTATUS(status) != kRefusalStatus) {
    wrong_call(fmt::format("the --facts-from command exited with {}, so nothing was decided",
                           WEXITSTATUS(status)));
  }
  return {WEXITSTATUS(status) == kRefusalStatus,
          read_input(fmt::format("/proc/self/fd/{}", output.number()))};
}

}  // namespace writgate::cli
