#include "server.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "parser.hpp"
#include "stop.hpp"

namespace writgate::http {
namespace {

using namespace std::chrono_literals;

constexpr auto kTransferTime = 10s;
constexpr rlim_t kDescriptors = 8 * Server::kMaxConnections;

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kDescriptors) return;
  limit.rlim_cur = std::min(limit.rlim_max, kDescriptors);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// Returns whether the client will take another response on this connection.
bool read_request(Socket& socket, std::string& input, Request& request, const Service& service) {
  const Deadline deadline = Clock::now() + kTransferTime;
  const auto read_more = [&] {
    if (!socket.receive(input, deadline)) throw NetworkError("the client has gone");
  };
  Parser parser(request, service.max_body);
  while (!parser.read_head(input)) read_more();
  if (!request.target.starts_with('/')) throw BadMessage(400, "the target is not a path");
  if (request.headers.contains("content-encoding")) throw BadMessage(415, "the body is encoded");
  if (const int refusal = service.screen ? service.screen(request) : 0; refusal != 0) {
    throw BadMessage(refusal, std::string(reason_phrase(refusal)));
  }
  if (input.empty() && lower_case(field(request.headers, "expect")) == "100-continue") {
    socket.send("HTTP/1.1 100 Continue\r\n\r\n", deadline);
  }
  while (!parser.read_body(input)) read_more();
  return parser.keeps_alive();
}

// Closing over unread input would reset the connection, and lose the response.
void linger(Socket& socket) {
  ::shutdown(socket.descriptor(), SHUT_WR);
  const Deadline deadline = Clock::now() + 1s;
  for (std::string unread; socket.receive(unread, deadline);) unread.clear();
}

}  // namespace

Server::Server(const Address& address) : listener_(listen_on(address)) {
  raise_descriptor_limit();
  catch_stop_signals();
}

void Server::run(const Service& service) {
  while (wait_for_input(listener_.get())) {
    Descriptor accepted(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (accepted.get() >= 0) {
      admit(std::move(accepted), service);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      std::this_thread::sleep_for(50ms);  // out of descriptors or memory, for now
    }
  }
  listener_ = Descriptor();
  std::unique_lock lock(mutex_);
  for (Connection& connection : connections_) {
    if (connection.state != Connection::reading) continue;
    connection.state = Connection::dropped;
    ::shutdown(connection.descriptor, SHUT_RDWR);
  }
  one_ended_.wait(lock, [&] {
    forget_ended();
    return connections_.empty();
  });
}

void Server::admit(Descriptor descriptor, const Service& service) {
  std::unique_lock lock(mutex_);
  if (!make_room(lock)) return;
  Connection& connection = connections_.emplace_back(Connection{.descriptor = descriptor.get()});
  try {
    connection.thread = std::thread([&, this, socket = Socket(std::move(descriptor))]() mutable {
      try {
        converse(connection, socket, service);
      } catch (const NetworkError&) {
        // The client is gone or too slow, and there is nobody to tell.
      } catch (const std::exception& problem) {
        fmt::print(stderr, "writgate: a connection was dropped: {}\n", problem.what());
      }
      // The socket closes after this, so its number is never shut down under a new owner.
      const std::lock_guard ending(mutex_);
      connection.state = Connection::ended;
      one_ended_.notify_one();
    });
  } catch (const std::system_error&) {
    connections_.pop_back();  // there is no thread for it
  }
}

bool Server::make_room(std::unique_lock<std::mutex>& lock) {
  const auto has_room = [&] {
    forget_ended();
    return connections_.size() < kMaxConnections;
  };
  if (has_room()) return true;
  Connection* oldest = nullptr;
  for (Connection& connection : connections_) {
    if (connection.state != Connection::reading) continue;
    if (oldest == nullptr || connection.since < oldest->since) oldest = &connection;
  }
  if (oldest != nullptr) {
    oldest->state = Connection::dropped;
    ::shutdown(oldest->descriptor, SHUT_RDWR);
  }
  return one_ended_.wait_for(lock, 1s, has_room);
}

void Server::forget_ended() {
  connections_.remove_if([](Connection& connection) {
    if (connection.state == Connection::ended) connection.thread.join();
    return connection.state == Connection::ended;
  });
}

bool Server::enter(Connection& connection, Connection::State state) {
  const std::lock_guard lock(mutex_);
  if (connection.state == Connection::dropped) return false;
  if (state == Connection::reading && is_stopping()) return false;
  connection.state = state;
  connection.since = Clock::now();
  return true;
}

void Server::converse(Connection& connection, Socket& socket, const Service& service) {
  std::string input;
  for (auto idle = std::min(service.idle_time, kTransferTime);
       !input.empty() || socket.receive(input, Clock::now() + idle); idle = service.idle_time) {
    Request request;
    Response response;
    bool goes_on = false;
    try {
      goes_on = read_request(socket, input, request, service) && service.keeps_alive;
      if (!enter(connection, Connection::answering)) return;
      response = service.answer(request);
    } catch (const BadMessage& refusal) {
      goes_on = false;
      response = {refusal.status(),
                  {{"Content-Type", "text/plain; charset=utf-8"}},
                  fmt::format("{}\n", refusal.what())};
    }
    goes_on = goes_on && !is_stopping();
    response.headers.insert(service.headers.begin(), service.headers.end());
    if (!goes_on) response.headers["Connection"] = "close";
    socket.send(serialize(response, request.method != "HEAD"), Clock::now() + kTransferTime);
    if (!goes_on || !enter(connection, Connection::reading)) return linger(socket);
  }
}

}  // namespace writgate::http
