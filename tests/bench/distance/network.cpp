// Usage: bench_network NEW_SOCKET SERVER_SOCKET MICROSECONDS
// Joins two Unix sockets as a network with that round trip would. It prints a line once it listens.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <chrono>
#include <deque>
#include <iostream>
#include <memory>
#include <thread>

#include "base/file.hpp"

namespace {

using Steady = std::chrono::steady_clock;
using Socket = std::shared_ptr<wg::Descriptor>;

Socket socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  auto made = std::make_shared<wg::Descriptor>(socket(AF_UNIX, SOCK_STREAM, 0));
  if (attach(made->get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    wg::fail_file("use the socket", path);
  }
  return made;
}

// Each piece arrives `delay` after it was sent, however many others are on their way.
void carry(const Socket& from, const Socket& to, std::chrono::nanoseconds delay) {
  std::deque<std::pair<Steady::time_point, std::string>> on_the_way;
  std::array<char, 65536> buffer{};
  pollfd sender{from->get(), POLLIN};
  while (sender.fd >= 0 || !on_the_way.empty()) {
    timespec wait{.tv_sec = 3600};
    if (!on_the_way.empty()) {
      const auto& [due, bytes] = on_the_way.front();
      const std::chrono::nanoseconds left = due - Steady::now();
      if (left.count() <= 0) {
        if (send(to->get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) break;
        on_the_way.pop_front();
        continue;
      }
      wait = {left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    }
    if (ppoll(&sender, 1, &wait, nullptr) <= 0) continue;
    if (const ssize_t size = recv(sender.fd, buffer.data(), buffer.size(), 0); size > 0) {
      on_the_way.emplace_back(Steady::now() + delay, std::string(buffer.data(), size));
    } else {
      sender.fd = -1;
    }
  }
  shutdown(to->get(), SHUT_WR);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const std::chrono::microseconds one_way(std::stol(argv[3]) / 2);
  const Socket listener = socket_at(argv[1], bind);
  if (listen(listener->get(), SOMAXCONN) != 0) wg::fail_file("listen at", argv[1]);
  std::cout << "listening" << std::endl;
  while (true) {
    const auto client = std::make_shared<wg::Descriptor>(accept(listener->get(), nullptr, nullptr));
    if (!*client) wg::fail_file("accept at", argv[1]);
    const Socket server = socket_at(argv[2], connect);
    std::thread(carry, client, server, one_way).detach();
    std::thread(carry, server, client, one_way).detach();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
