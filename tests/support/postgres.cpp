#include "support/postgres.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::testing {

Postgres::Postgres(const std::string& parent) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_file("make", "a socket pair");
  }
  line_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, far_end.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, far_end.get(), STDOUT_FILENO);
  const std::array<const char*, 5> command{"python3", "-I",
                                           WRITGATE_SOURCE_DIR "/tests/support/postgres.py",
                                           parent.empty() ? nullptr : parent.c_str()};
  errno = posix_spawnp(&keeper_, command[0], &actions, nullptr,
                       const_cast<char* const*>(command.data()), environ);
  if (errno != 0) fail_file("run", command[0]);
  posix_spawn_file_actions_destroy(&actions);
}

Postgres::~Postgres() {
  // A forked child leaves its parent's server alone.
  if (waitpid(keeper_, nullptr, WNOHANG) != 0) return;
  shutdown(line_.get(), SHUT_WR);
  waitpid(keeper_, nullptr, 0);
}

Postgres& Postgres::shared() {
  static Postgres server;
  return server;
}

void Postgres::start(std::vector<std::string> settings) {
  settings.insert(settings.begin(), "start");
  call(settings);
}

std::string Postgres::call(const std::vector<std::string>& method_and_arguments) {
  const std::string request = json::canonical(json::array_of(method_and_arguments)) + '\n';
  send(line_.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  while (!reply.ends_with('\n')) {
    std::array<char, 4096> block{};
    const ssize_t count = TEMP_FAILURE_RETRY(read(line_.get(), block.data(), block.size()));
    if (count <= 0) fail(Fault::internal, "tests/support/postgres.py has ended");
    reply.append(block.data(), count);
  }
  const json::Value parsed = json::parse(reply, "the reply of postgres.py");
  if (const json::Value* error = parsed.find("error")) fail(Fault::internal, "{}", error->string());
  return parsed.at("answer").string();
}

bool gates_use_postgres() {
  const char* chosen = std::getenv("WRITGATE_STORE");
  if (chosen == nullptr || std::string_view(chosen) == "sqlite") return false;
  if (std::string_view(chosen) != "postgresql") {
    fail(Fault::invalid, "WRITGATE_STORE must be sqlite or postgresql");
  }
  return true;
}

std::string new_store_setting() {
  return gates_use_postgres() ? Postgres::shared().new_store() : "gate.db";
}

}  // namespace wg::testing
