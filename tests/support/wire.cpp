#include "support/wire.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <list>

namespace wg::testing {
namespace {

constexpr const char* kSocketName = ".s.PGSQL.5432";
constexpr std::string_view kSyncMessage{"S\0\0\0\4", 5};

Descriptor unix_socket(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return Descriptor();
  }
  return made;
}

std::string receive_some(const Descriptor& from) {
  std::string bytes(65536, '\0');
  bytes.resize(std::max<ssize_t>(recv(from.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

bool send_all(const Descriptor& to, std::string_view bytes) {
  return !bytes.empty() && send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace

struct Wire::Link {
  Descriptor client;
  Descriptor server;
  Break broken = Break::none;
};

Wire::Wire(Postgres& server)
    : server_socket_(server.folder() + "/" + kSocketName),
      listener_(unix_socket(folder_ / kSocketName, bind)) {
  if (listen(listener_.get(), 64) != 0) fail_file("listen at", folder_.path());
  thread_ = std::thread([this] { run(); });
}

Wire::~Wire() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::string Wire::reroute(std::string url) const { return url.append("&host=" + folder_.path()); }

void Wire::break_at(Break how, std::string bytes) {
  const std::lock_guard lock(mutex_);
  trigger_ = std::move(bytes);
  break_ = how;
}

bool Wire::forward_request(Link& link) {
  const std::string bytes = receive_some(link.client);
  trips_ += int{bytes.ends_with(kSyncMessage)};
  if (const std::lock_guard lock(mutex_);
      break_ != Break::none && bytes.find(trigger_) != std::string::npos) {
    link.broken = std::exchange(break_, Break::none);
    if (link.broken == Break::cut_midway) send_all(link.server, bytes.substr(0, bytes.size() / 2));
    if (link.broken == Break::cut_before || link.broken == Break::cut_midway) return false;
  }
  return send_all(link.server, bytes);
}

void Wire::run() {
  std::list<Link> links;
  while (true) {
    std::vector<pollfd> watched{{listener_.get(), POLLIN}};
    for (const Link& link : links) {
      watched.push_back({link.client.get(), POLLIN});
      watched.push_back({link.server.get(), POLLIN});
    }
    poll(watched.data(), watched.size(), -1);
    const pollfd* event = watched.data() + 1;
    links.remove_if([&](Link& link) {
      const bool asks = event++->revents != 0;
      const bool answers = event++->revents != 0;
      if (asks && !forward_request(link)) return true;
      if (!answers) return false;
      const std::string bytes = receive_some(link.server);
      if (link.broken != Break::none) return link.broken == Break::cut_after || bytes.empty();
      return !send_all(link.client, bytes);
    });
    if ((watched[0].revents & POLLHUP) != 0) return;
    if (watched[0].revents == 0) continue;
    ++connections_;
    Link link{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)),
              unix_socket(server_socket_, connect)};
    if (link.server) links.push_back(std::move(link));
  }
}

}  // namespace wg::testing
