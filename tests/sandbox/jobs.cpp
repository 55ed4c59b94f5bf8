#include "jobs.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/process.hpp"

namespace wg::sandbox {
namespace {

constexpr uid_t kOrdinaryUser = 64123;

std::string answer_as_ordinary_user(const Job& job) {
  // A login's process is dumpable, and one that has changed its user is not.
  if (setgroups(0, nullptr) != 0 || setgid(kOrdinaryUser) != 0 || setuid(kOrdinaryUser) != 0 ||
      prctl(PR_SET_DUMPABLE, 1) != 0) {
    return "cannot become an ordinary user";
  }
  try {
    return json::canonical(run_any(job).to_json());
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

Result run_as_each_user(const Job& job) {
  if (geteuid() != 0) return run_any(job);
  const Descriptor answer = empty_memory_file();
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const std::string text = answer_as_ordinary_user(job);
    _exit(write(answer.get(), text.data(), text.size()) > 0 ? 0 : 1);
  }
  Result result = run_any(job);
  CHECK(waitpid(child, nullptr, 0) == child);
  CHECK(read_start(answer) == json::canonical(result.to_json()));
  return result;
}

}  // namespace wg::sandbox
