#include "stop.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace writgate::http {
namespace {

std::atomic<bool> stopping = false;
std::atomic<int> stop_event = -1;

}  // namespace

void catch_stop_signals() {
  if (stop_event >= 0) return;
  stop_event = ::eventfd(0, EFD_CLOEXEC);
  if (stop_event < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { ask_to_stop(); };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

void ask_to_stop() {
  const int saved = errno;
  stopping = true;
  ::eventfd_write(stop_event, 1);
  errno = saved;
}

bool is_stopping() { return stopping; }

bool wait_for_input(int descriptor) {
  std::array<pollfd, 2> waiting{{{descriptor, POLLIN, 0}, {stop_event, POLLIN, 0}}};
  while (!stopping && ::poll(waiting.data(), waiting.size(), -1) <= 0) continue;
  return !stopping;
}

}  // namespace writgate::http
