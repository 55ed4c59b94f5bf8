#pragma once

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "support/testing.hpp"

// What the fault tests share with those of the C ABI.
namespace wg::testing {

// tests/faults/run sets WRITGATE_LONG.
inline bool is_long_run() { return std::getenv("WRITGATE_LONG") != nullptr; }
inline int extent(int slice, int whole) { return is_long_run() ? whole : slice; }

// A line for docs/promises.md.
inline void show_figure(const std::string& line) {
  if (is_long_run()) std::cout << line << std::endl;
}

// Each number below `count`, or a seeded `most` of them, evenly spread.
inline std::vector<long> points_below(long count, long most) {
  const long stride = std::max(1L, (count + most - 1) / most);
  std::vector<long> points;
  for (auto point = static_cast<long>(seed() % stride); point < count; point += stride) {
    points.push_back(point);
  }
  return points;
}

// The child exits with 1 if `work` throws, as a failed REQUIRE does. It dies with its parent.
inline pid_t start_child(const std::function<void()>& work) {
  std::cout.flush();
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int status = 1;
  try {
    work();
    status = 0;
  } catch (const std::exception& error) {
    std::cout << "a child failed: " << error.what() << '\n';
  } catch (...) {
    std::cout << "a child failed\n";
  }
  std::cout.flush();
  _exit(status);
}

// Waits, and gives "exit N" or "signal N".
inline std::string end_of(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return WIFEXITED(status) ? fmt::format("exit {}", WEXITSTATUS(status))
                           : fmt::format("signal {}", WTERMSIG(status));
}

}  // namespace wg::testing
