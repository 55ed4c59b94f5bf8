#include "process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

namespace wg::testing {

Process::Process(const std::vector<std::string>& command, const std::string& log) {
  std::vector<const char*> words{"/usr/bin/env"};
  for (const std::string& word : command) words.push_back(word.c_str());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_file("make", "a socket pair");
  }
  line_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  id_ = fork();
  if (id_ < 0) fail_file("start", words[1]);
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(far_end.get(), STDIN_FILENO);
  dup2(far_end.get(), STDOUT_FILENO);
  dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
  execv(words[0], const_cast<char* const*>(words.data()));
  _exit(127);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::tell(const std::string& line) {
  send(line_.get(), (line + '\n').c_str(), line.size() + 1, MSG_NOSIGNAL);
}

std::string Process::hear() {
  std::string line;
  for (char next = 0; TEMP_FAILURE_RETRY(read(line_.get(), &next, 1)) == 1; line += next) {
    if (next == '\n') return line;
  }
  return "no answer";
}

std::string Process::ask(const std::string& line) {
  tell(line);
  return hear();
}

bool Process::succeeds() {
  shutdown(line_.get(), SHUT_WR);
  int status = -1;
  waitpid(std::exchange(id_, 0), &status, 0);
  return status == 0;
}

}  // namespace wg::testing
