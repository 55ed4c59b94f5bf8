#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "support/postgres.hpp"

namespace wg::testing {

// Stands between a store and a private server, as a network does, to count trips and to break.
class Wire {
 public:
  enum class Break {
    none,
    cut_before,  // the server hears nothing of the trip
    cut_midway,  // it hears half
    cut_after,   // it hears all, and its answer is lost
    silence,     // the same, and nobody hangs up
  };

  explicit Wire(Postgres& server);
  ~Wire();

  // One of the server's URLs, by way of this wire.
  [[nodiscard]] std::string reroute(std::string url) const;
  // How often a client has asked for an answer, on any connection.
  [[nodiscard]] int trips() const { return trips_; }
  [[nodiscard]] int connections() const { return connections_; }
  // Breaks once, at the next message from a client that holds `bytes`.
  void break_at(Break how, std::string bytes);

 private:
  struct Link;
  void run();
  bool forward_request(Link& link);

  TemporaryFolder folder_;
  std::string server_socket_;
  Descriptor listener_;
  std::mutex mutex_;  // for the next two
  std::string trigger_;
  Break break_ = Break::none;
  std::atomic<int> trips_ = 0;
  std::atomic<int> connections_ = 0;
  std::thread thread_;
};

}  // namespace wg::testing
