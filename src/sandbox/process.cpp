#include "sandbox/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <system_error>

#include "base/error.hpp"

namespace wg::sandbox {
namespace {

void require_no_error(int error) {
  if (error == 0) return;
  fail(Fault::sandbox, "cannot start the sandbox: {}", std::generic_category().message(error));
}

template <typename Number>
Number checked(Number result) {
  require_no_error(result < 0 ? errno : 0);
  return result;
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
  checked(fcntl(reader.get(), F_SETFL, O_NONBLOCK));
}

Descriptor empty_memory_file() {
  return Descriptor(checked(memfd_create("writgate", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
}

Descriptor sealed_memory_file(std::string_view content) {
  Descriptor file = empty_memory_file();
  for (std::size_t done = 0; done < content.size();) {
    done += static_cast<std::size_t>(checked(TEMP_FAILURE_RETRY(pwrite(
        file.get(), content.data() + done, content.size() - done, static_cast<off_t>(done)))));
  }
  checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL));
  return file;
}

std::string read_start(const Descriptor& file) {
  std::array<char, 4096> buffer;
  const ssize_t count = pread(file.get(), buffer.data(), buffer.size(), 0);
  return {buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

Process::Process(std::vector<std::string> arguments, const std::vector<int>& descriptors) {
  posix_spawn_file_actions_t actions;
  require_no_error(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);

  // Copies above the target numbers, so that placing one cannot overwrite another.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Descriptor> copies;
  for (const int descriptor : descriptors) {
    const int target = static_cast<int>(copies.size());
    copies.emplace_back(checked(fcntl(descriptor, F_DUPFD_CLOEXEC, count)));
    require_no_error(posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target));
  }
  require_no_error(posix_spawn_file_actions_addclosefrom_np(&actions, count));
  require_no_error(posix_spawn_file_actions_addchdir_np(&actions, "/"));

  posix_spawnattr_t attributes;
  sigset_t signals;
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const int error =
      posix_spawn(&id_, pointers[0], &actions, &attributes, pointers.data(), &pointers.back());
  posix_spawnattr_destroy(&attributes);
  require_no_error(error);
}

Process::~Process() {
  if (has_ended()) return;
  kill(id_, SIGKILL);
  wait();
}

// It fails where the host reaps every child, and then too the process has ended.
void Process::reap(int options) {
  if (id_ != 0 && TEMP_FAILURE_RETRY(waitpid(id_, nullptr, options)) != 0) id_ = 0;
}

bool Process::has_ended() {
  reap(WNOHANG);
  return id_ == 0;
}

void Process::wait() { reap(0); }

}  // namespace wg::sandbox
