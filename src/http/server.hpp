#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "socket.hpp"

namespace writgate::http {

struct Service {
  // Called in many threads at once.
  std::function<Response(const Request&)> answer;
  // Gives the status that refuses a request before its body is read, or 0.
  std::function<int(const Request&)> screen;
  Fields headers;  // on every response
  std::size_t max_body = std::size_t{1} << 20;
  std::chrono::seconds idle_time{2};  // for a request to start
  bool keeps_alive = false;
};

// Gives each connection a thread. A request has 10 s to arrive, and a response 10 s to leave.
// When all connections are taken, the one that has waited longest for its request is closed.
class Server {
 public:
  static constexpr std::size_t kMaxConnections = 1024;

  // Listens, and catches the signals that stop it. Throws NetworkError.
  explicit Server(const Address& address);
  [[nodiscard]] std::uint16_t port() const { return port_of(listener_); }

  // Serves until a stop is asked for, and then finishes the requests that it has read.
  void run(const Service& service);

 private:
  struct Connection {
    enum State { reading, answering, dropped, ended };

    int descriptor;
    State state = reading;
    Clock::time_point since = Clock::now();
    std::thread thread;
  };

  void admit(Descriptor descriptor, const Service& service);
  bool make_room(std::unique_lock<std::mutex>& lock);
  void forget_ended();
  void converse(Connection& connection, Socket& socket, const Service& service);
  bool enter(Connection& connection, Connection::State state);

  Descriptor listener_;
  std::mutex mutex_;
  std::condition_variable one_ended_;
  std::list<Connection> connections_;
};

}  // namespace writgate::http
